from oeclbf_ros.cli.app import main

main()
