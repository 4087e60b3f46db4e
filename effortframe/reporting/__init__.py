"""The HTML report and the charts."""
