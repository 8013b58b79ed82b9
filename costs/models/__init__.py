"""What executed code costs on a device, by each model."""
