"""What Android adds to Linux, for a sysroot that is an Android tree."""
