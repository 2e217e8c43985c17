from napari_lymphcad.cli.main import main

main()
