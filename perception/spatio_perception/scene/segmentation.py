"""What a pixel can show. In a map of owners, object i is ``FIRST_OBJECT + i``."""

BACKGROUND, TABLE, ARM, FIRST_OBJECT, UNKNOWN = 0, 1, 2, 3, 255
