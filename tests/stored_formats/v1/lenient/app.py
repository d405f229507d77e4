def answer(message):
    return message
