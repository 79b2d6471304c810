"""The worker process that reads one source, and how the program that started it talks to it.

A decoder may hang or crash where no exception can reach, so each source gets a process of its own. `process` is the
parent's side, and `child` and `sender` are the worker's. Three channels join them:

- A socket carries `messages` both ways. The worker ends when it closes.
- Pictures go through shared memory, which is cut into slots of one picture each.
- A pipe tells the worker which slots are free again. It is apart from the socket so that it wakes nobody.

A request for `recent` packets brings a further socket, for its reply.
"""
