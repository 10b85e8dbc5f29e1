"""Where children and adults look: saliency, viewing biases, scanpaths, their metrics, and the search for a change.

`flickerlab.analysis.gaze.api` gathers the public names. Nothing is imported here, so that `names` and `ages` load
without numpy.
"""
