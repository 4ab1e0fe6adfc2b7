name: caselight
display_name: Caselight
contributions:
  commands:
    - id: caselight.get_reader
      title: Open slides, scans and structures with Caselight
      python_name: caselight_plugins.napari_io.reader:get_reader
  readers:
    - command: caselight.get_reader
      accepts_directories: true
      filename_patterns:
        ["*.svs", "*.ndpi", "*.scn", "*.mrxs", "*.tif", "*.tiff",
         "*.dcm", "*.ima", "*.zip", "*.nii", "*.nii.gz", "*.nrrd", "*.mha", "*.mhd"]
