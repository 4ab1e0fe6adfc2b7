"""Pictures without Qt: reslicing, fusion, outlines, heatmaps and plots."""
