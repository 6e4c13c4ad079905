"""All that a device needs: the bundle, the decoder and the engines."""
