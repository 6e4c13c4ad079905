"""From a source of labelled images to a versioned data set, its splits and the training store."""
