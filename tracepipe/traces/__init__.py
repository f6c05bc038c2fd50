"""Bytes of a Chrome or Kineto trace -> events -> columns -> rounds in launch order."""
