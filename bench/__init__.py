"""`make bench`: times every path of tracepipe on inputs that it generates."""
