"""One module for each export format. `seqthink.exporting` lists them."""
