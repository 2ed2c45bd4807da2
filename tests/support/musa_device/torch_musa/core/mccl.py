def version():
    return 2, 11, 4
