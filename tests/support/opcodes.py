"""Pieces of pickles, to write checkpoints that no trainer would."""

import pickle


def value(thing):
    """The opcodes that make `thing`."""
    return pickle.dumps(thing, 2)[2:-1]


def named(name):
    module, _, attribute = name.rpartition(".")
    return f"c{module}\n{attribute}\n".encode()


def call(name, *arguments, how=pickle.REDUCE):
    return named(name) + pickle.MARK + b"".join(arguments) + pickle.TUPLE + how


def make(name, /, *arguments, **attributes):
    state = b"".join(value(key) + opcodes for key, opcodes in attributes.items())
    return call(name, *arguments, how=pickle.NEWOBJ) + b"}(" + state + pickle.SETITEMS + pickle.BUILD


def adding(opcodes):
    """An edit that gives a pickled dictionary one more entry."""
    return lambda content: content[:-1] + value("extra") + opcodes + pickle.SETITEM + pickle.STOP
