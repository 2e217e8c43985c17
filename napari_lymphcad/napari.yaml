name: napari-lymphcad
display_name: LymphCAD
categories: [Annotation, Image Processing, IO, Measurement, Segmentation]
contributions:
  commands:
    - {id: napari-lymphcad.read, title: Open a slide, python_name: "napari_lymphcad.gui.reader:get_reader"}
    - {id: napari-lymphcad.write, title: Save annotations, python_name: "napari_lymphcad.gui.writer:write"}
    - {id: napari-lymphcad.sample, title: Open the synthetic sample, python_name: "napari_lymphcad.gui.reader:sample"}
    - {id: napari-lymphcad.panel, title: LymphCAD, python_name: "napari_lymphcad.gui.panel.panel:Panel"}
    - {id: napari-lymphcad.stains, title: Color deconvolution, python_name: "napari_lymphcad.gui.steps.stains:Deconvolution"}
    - {id: napari-lymphcad.nuclei, title: Nuclei, python_name: "napari_lymphcad.gui.steps.nuclei:NucleiStep"}
    - {id: napari-lymphcad.threshold, title: Thresholding, python_name: "napari_lymphcad.gui.steps.threshold:Thresholding"}
    - {id: napari-lymphcad.watershed, title: Watershed splitting, python_name: "napari_lymphcad.gui.steps.watershed:Watershed"}
    - {id: napari-lymphcad.follicles, title: Follicle segmentation, python_name: "napari_lymphcad.gui.steps.follicles:Follicles"}
    - {id: napari-lymphcad.centroblasts, title: Centroblast classification, python_name: "napari_lymphcad.gui.steps.centroblasts:Centroblasts"}
    - {id: napari-lymphcad.learn, title: Learn, python_name: "napari_lymphcad.gui.learn:Learn"}
    - {id: napari-lymphcad.measurements, title: Measurements, python_name: "napari_lymphcad.gui.measurements:Measurements"}
    - {id: napari-lymphcad.normalize, title: Stain normalization, python_name: "napari_lymphcad.gui.steps.normalize:Normalization"}
    - {id: napari-lymphcad.channel, title: Channel and filters, python_name: "napari_lymphcad.gui.steps.channel:Channel"}
    - {id: napari-lymphcad.evaluate, title: Evaluate, python_name: "napari_lymphcad.gui.workbench.evaluate:Evaluate"}
    - {id: napari-lymphcad.compare, title: Compare, python_name: "napari_lymphcad.gui.workbench.compare:Compare"}
    - {id: napari-lymphcad.features, title: Features, python_name: "napari_lymphcad.gui.workbench.features:Features"}
    - {id: napari-lymphcad.immunostain, title: Immunostain, python_name: "napari_lymphcad.gui.tasks.immunostain:Immunostain"}
    - {id: napari-lymphcad.section, title: Serial section, python_name: "napari_lymphcad.gui.tasks.section:SerialSection"}
    - {id: napari-lymphcad.lymphocytes, title: Lymphocytes, python_name: "napari_lymphcad.gui.tasks.lymphocytes:Lymphocytes"}
    - {id: napari-lymphcad.mitoses, title: Mitoses, python_name: "napari_lymphcad.gui.tasks.findings:Mitoses"}
    - {id: napari-lymphcad.metastasis, title: Metastasis, python_name: "napari_lymphcad.gui.tasks.findings:Metastasis"}
    - {id: napari-lymphcad.tissue, title: Tissue classes, python_name: "napari_lymphcad.gui.tasks.tissue:TissueClasses"}
    - {id: napari-lymphcad.similar, title: Find similar, python_name: "napari_lymphcad.gui.tasks.similar:FindSimilar"}
    - {id: napari-lymphcad.worklist, title: Worklist, python_name: "napari_lymphcad.gui.tasks.worklist:Worklist"}
  readers:
    - command: napari-lymphcad.read
      accepts_directories: true
      filename_patterns: [
        "*.svs", "*.ndpi", "*.vms", "*.vmu", "*.mrxs", "*.scn", "*.bif", "*.czi", "*.svslide", "*.avs", "*.dcm", "*.zarr",
        "*.tif", "*.tiff", "*.btf", "*.tf8", "*.qptiff", "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.lymphcad",
        "*.geojson", "*.json", "*.gz", "*.xml", "*.annotations", "*.ndpa", "*.csv", "*.tsv", "*.txt", "*.roi", "*.zip",
      ]
  writers:
    - command: napari-lymphcad.write
      display_name: LymphCAD
      layer_types: ["labels*", "points*", "shapes*"]
      filename_extensions: [.geojson, .csv, .parquet, .tsv, .xml, .zip, .roi, .json, .tif, .png]
  sample_data:
    - {command: napari-lymphcad.sample, key: synthetic-follicular-lymphoma, display_name: Synthetic follicular lymphoma}
  widgets:
    - {command: napari-lymphcad.panel, display_name: LymphCAD}
    - {command: napari-lymphcad.stains, display_name: Color deconvolution}
    - {command: napari-lymphcad.nuclei, display_name: Nuclei}
    - {command: napari-lymphcad.threshold, display_name: Thresholding}
    - {command: napari-lymphcad.watershed, display_name: Watershed splitting}
    - {command: napari-lymphcad.follicles, display_name: Follicle segmentation}
    - {command: napari-lymphcad.centroblasts, display_name: Centroblast classification}
    - {command: napari-lymphcad.learn, display_name: Learn}
    - {command: napari-lymphcad.measurements, display_name: Measurements}
    - {command: napari-lymphcad.normalize, display_name: Stain normalization}
    - {command: napari-lymphcad.channel, display_name: Channel and filters}
    - {command: napari-lymphcad.evaluate, display_name: Evaluate}
    - {command: napari-lymphcad.compare, display_name: Compare}
    - {command: napari-lymphcad.features, display_name: Features}
    - {command: napari-lymphcad.immunostain, display_name: Immunostain}
    - {command: napari-lymphcad.section, display_name: Serial section}
    - {command: napari-lymphcad.lymphocytes, display_name: Lymphocytes}
    - {command: napari-lymphcad.mitoses, display_name: Mitoses}
    - {command: napari-lymphcad.metastasis, display_name: Metastasis}
    - {command: napari-lymphcad.tissue, display_name: Tissue classes}
    - {command: napari-lymphcad.similar, display_name: Find similar}
    - {command: napari-lymphcad.worklist, display_name: Worklist}
