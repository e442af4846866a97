"""Fitted, and written, by `benchmarks.knowledge_fit --write`. A mode uses the signals it lists."""

WEIGHTS = {
    "words": {
        "entry": -2.44,
        "message": -5.36,
        "subject_line": -4.48,
        "reason": 3.97,
        "unversioned": -6.46,
        "words": 8.98,
        "gist": 11.52,
        "meaning": 2.72,
        "heading": 5.4,
        "window": 4.88,
        "bulk": 1.0,
    },
    "sentences": {
        "entry": -1.78,
        "message": -4.15,
        "subject_line": -4.23,
        "reason": 3.67,
        "unversioned": -6.28,
        "gist": 12.59,
        "meaning": 6.88,
        "window": 5.82,
        "bulk": 1.24,
        "frequency": 3.37,
        "title": 2.42,
    },
    "text": {
        "entry": -2.21,
        "message": -3.49,
        "subject_line": -6.27,
        "reason": 5.07,
        "unversioned": -5.53,
        "frequency": 13.82,
        "bulk": 1.14,
        "window": 5.75,
        "title": 3.17,
    },
}

BEARING = {
    "words": {
        "bias": -9.28,
        "meaning": 6.38,
        "all_words": 13.73,
        "shared": 1.21,
        "size": -4.91,
        "query_length": 1.74,
    },
    "sentences": {
        "bias": -7.47,
        "meaning": 11.14,
        "terms": 7.01,
        "size": -3.93,
        "query_length": 2.24,
        "title": 2.24,
    },
    "text": {
        "bias": -4.81,
        "frequency": 10.25,
        "size": -5.31,
        "query_length": 1.63,
        "title": 4.6,
        "phrase": 2.08,
        "shared": 2.22,
    },
}

ANSWERING = {
    "words": {
        "bias": -8.11,
        "all_words": 13.91,
        "foreign": -3.84,
        "meaning": 3.71,
        "size": -1.51,
        "title": 2.25,
        "unversioned": -2.8,
    },
    "sentences": {
        "bias": -5.06,
        "terms": 4.95,
        "meaning": 8.83,
        "foreign": -4.33,
        "size": -0.67,
        "unversioned": -2.79,
    },
    "text": {
        "bias": -3.57,
        "frequency": 8.98,
        "foreign": -2.77,
        "size": -1.84,
        "entry": 2.08,
        "shared": 1.45,
        "title": 1.59,
    },
}
