"""The output formats. Each turns a result into text, without reading the traces again."""
