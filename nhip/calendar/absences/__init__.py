"""Word from a family that a learner will be away. It is no attendance register: nothing past is marked."""
