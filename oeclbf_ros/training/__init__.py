"""Training the attention network. The flight path never imports this."""
