from geoxai_app.cli import main

main()
