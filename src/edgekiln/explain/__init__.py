"""Pictures of what an engine looks at. Occlusion needs the engine alone; the others read its graph with PyTorch."""

METHODS = ("occlusion", "gradcam", "deconvnet", "filters")
