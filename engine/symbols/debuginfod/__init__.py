"""Debug files and sources by build id, from servers and from the cache that elfutils keeps."""
