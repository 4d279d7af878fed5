"""Before a win is announced: could anyone have traded the bars that earned it?"""
