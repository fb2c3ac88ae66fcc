from ocimon.chat.privacy.handles import HANDLE


def with_names(handles, text):
    """The text with the name that each of its handles is found to stand for."""
    for start, end, entity in reversed(handles.find(text)):
        if HANDLE.match(text, start):
            text = text[:start] + entity.label + text[end:]
    return text
