"""What people touch: commands, file readers, the web console and local servers."""
