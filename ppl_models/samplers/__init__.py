"""From a `Problem` to draws of its reported parameters: the general route, and samplers that exploit structure."""
