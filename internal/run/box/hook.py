"""Runs first in box mode's Python: sends file operations to the broker, then acts on the command line.

It is a convenience and no guard. The jail holds no file of the session's, so code that goes around it
finds nothing. The messages are those of wire/codec.go.
"""


def paddock_hook():
    import _io, _socket, _struct, _thread, builtins, errno, io, os, posix, site, stat, sys

    OPEN, STAT, READDIR, READLINK, REALPATH, MKDIR, UNLINK, RMDIR, RENAME, SYMLINK, LINK, CHMOD, TOUCH = range(6, 19)
    NOFOLLOW, QUIET = 1, 2
    UMASK = 0o022

    socket_path, cwd = sys.argv[1:3]
    del sys.argv[1:3], sys.path[0]
    # What the jail has of its own is opened there.
    native = tuple(os.path.join(p, "") for p in sys.path + site.getsitepackages() + ["/dev", "/usr/share/zoneinfo", "/etc/ssl"])
    local = _thread._local()

    def absolute(path):
        name = os.fsdecode(path)
        if "\0" in name:
            raise ValueError("embedded null byte")
        if not name:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return os.path.join(cwd, name)

    def is_native(path):
        return isinstance(path, int) or (os.path.normpath(absolute(path)) + "/").startswith(native)

    def connection():
        if getattr(local, "pid", None) != posix.getpid():  # each thread and each fork has its own
            local.socket, local.pid = _socket.socket(_socket.AF_UNIX), posix.getpid()
            local.socket.settimeout(None)
            local.socket.connect(socket_path)
        return local.socket

    def receive(conn, size):
        data, fds = b"", []
        while len(data) < size:
            chunk, rights, _, _ = conn.recvmsg(size - len(data), _socket.CMSG_SPACE(4), _socket.MSG_CMSG_CLOEXEC)
            if not chunk:
                raise ConnectionError("Paddock's broker has gone")
            data += chunk
            fds += [_struct.unpack("i", item[2][:4])[0] for item in rights]
        return data, fds

    def pack(text):
        data = os.fsencode(text)
        return _struct.pack(">I", len(data)) + data

    class Reply:
        def __init__(self, data, fds):
            self.data, self.at, self.fds = data, 0, fds
            self.errno, _ = self.numbers(">II")
            self.complaint, self.text = self.string(), self.string()
            self.entries = [(self.string(), stat_result(*self.numbers(">IIqqqq"))) for _ in range(*self.numbers(">I"))]

        def numbers(self, layout):
            start, self.at = self.at, self.at + _struct.calcsize(layout)
            return _struct.unpack_from(layout, self.data, start)

        def string(self):
            (size,) = self.numbers(">I")
            self.at += size
            return os.fsdecode(self.data[self.at - size : self.at])

    def stat_result(mode, links, size, modified, device, inode):
        fields = (mode, inode, device, links, posix.getuid(), posix.getgid(), size) + (modified // 10**9,) * 3
        named = {"st_blksize": 4096, "st_blocks": (size + 511) // 512}
        for time in ("st_atime", "st_mtime", "st_ctime"):
            named.update({time: modified / 1e9, time + "_ns": modified})
        return os.stat_result(fields, named)

    def ask(op, path, other="", flags=0, mode=0, time=0):
        body = _struct.pack(">BIIq", op, flags, mode, time) + pack(absolute(path)) + pack(other) + bytes(8)
        conn = connection()
        try:
            conn.sendall(_struct.pack(">I", len(body)) + body)
            header, fds = receive(conn, 4)
            reply = Reply(receive(conn, *_struct.unpack(">I", header))[0], fds)
        except BaseException:  # such as KeyboardInterrupt, which leaves a reply unread
            local.pid = None
            raise
        if reply.errno:
            raise OSError(reply.errno, reply.complaint or os.strerror(reply.errno), os.fspath(path))
        return reply

    def like(path, name):
        return os.fsencode(name) if isinstance(os.fspath(path), bytes) else name

    def replaces(*names, first="path"):
        """Puts a function in place of os's, for paths that are not the jail's own."""

        def install(brokered):
            original = getattr(posix, names[0])

            def either(*args, **named):
                path = args[0] if args else named.get(first)
                if any(named.pop(key, None) is not None for key in ("dir_fd", "src_dir_fd", "dst_dir_fd")):
                    raise NotImplementedError("dir_fd is unavailable in Paddock's Python")
                return (original if first and path is not None and is_native(path) else brokered)(*args, **named)

            for name in names:
                either.__name__ = name
                setattr(posix, name, either)
                setattr(os, name, either)
            return either

        return install

    @replaces("open")
    def os_open(path, flags, mode=0o777):
        return ask(OPEN, path, flags=flags, mode=mode & ~UMASK).fds[0]

    @replaces("stat")
    def os_stat(path, *, follow_symlinks=True):
        return ask(STAT, path, flags=QUIET | (0 if follow_symlinks else NOFOLLOW)).entries[0][1]

    @replaces("lstat")
    def os_lstat(path):
        return os_stat(path, follow_symlinks=False)

    @replaces("access")
    def os_access(path, mode, **_):
        try:
            return os_stat(path).st_mode >> 6 & mode == mode
        except OSError:
            return False

    @replaces("listdir")
    def os_listdir(path=None):
        path = "." if path is None else path
        return [like(path, name) for name, _ in ask(READDIR, path).entries]

    class DirEntry:
        def __init__(self, parent, name, status):
            self.name, self.status = like(parent, name), status
            self.path = os.path.join(parent, self.name)

        def stat(self, *, follow_symlinks=True):
            return os_stat(self.path) if follow_symlinks and self.is_symlink() else self.status

        def has_type(self, test, follow_symlinks):
            try:
                return test(self.stat(follow_symlinks=follow_symlinks).st_mode)
            except FileNotFoundError:
                return False

        def is_dir(self, *, follow_symlinks=True):
            return self.has_type(stat.S_ISDIR, follow_symlinks)

        def is_file(self, *, follow_symlinks=True):
            return self.has_type(stat.S_ISREG, follow_symlinks)

        def is_symlink(self):
            return stat.S_ISLNK(self.status.st_mode)

        def is_junction(self):
            return False

        def inode(self):
            return self.status.st_ino

        def __fspath__(self):
            return self.path

    class Scan(map):
        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        close = __exit__

    @replaces("scandir")
    def os_scandir(path=None):
        path = "." if path is None else path
        return Scan(lambda entry: DirEntry(path, *entry), ask(READDIR, path).entries)

    @replaces("readlink")
    def os_readlink(path):
        return like(path, ask(READLINK, path, flags=QUIET).text)

    @replaces("mkdir")
    def os_mkdir(path, mode=0o777):
        ask(MKDIR, path, mode=mode & ~UMASK)

    @replaces("unlink", "remove")
    def os_unlink(path):
        ask(UNLINK, path)

    @replaces("rmdir")
    def os_rmdir(path):
        ask(RMDIR, path)

    @replaces("rename", "replace", first=None)
    def os_rename(src, dst):
        ask(RENAME, src, absolute(dst))

    @replaces("link", first=None)
    def os_link(src, dst, **_):
        ask(LINK, src, absolute(dst))

    @replaces("symlink", first=None)
    def os_symlink(src, dst, target_is_directory=False):
        ask(SYMLINK, dst, src)

    @replaces("chmod")
    def os_chmod(path, mode, **_):
        ask(CHMOD, path, mode=mode)

    @replaces("utime")
    def os_utime(path, times=None, *, ns=None, follow_symlinks=True):
        import time

        modified = ns[1] if ns else int(times[1] * 10**9) if times else time.time_ns()
        ask(TOUCH, path, flags=0 if follow_symlinks else NOFOLLOW, time=modified)

    @replaces("truncate")
    def os_truncate(path, length):
        with io_open(os_open(path, os.O_WRONLY), "wb") as file:
            file.truncate(length)

    @replaces("listxattr")
    def os_listxattr(path=None, **_):
        return []

    @replaces("chdir", first=None)
    def os_chdir(path):
        nonlocal cwd
        reply = ask(REALPATH, path)
        if not stat.S_ISDIR(reply.entries[0][1].st_mode):
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), path)
        cwd = reply.text

    replaces("getcwd", first=None)(lambda: cwd)
    replaces("getcwdb", first=None)(lambda: os.fsencode(cwd))

    io_open, FileIO = io.open, io.FileIO

    def opener_for_broker(path, flags):
        stream = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}.get(os.fsdecode(path))
        return os_open(path, flags, 0o666) if stream is None else posix.dup(stream)

    class Open:  # not a function, which would bind itself to a class that kept it
        def __call__(self, file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, closefd=True, opener=None):
            return io_open(file, mode, buffering, encoding, errors, newline, closefd, opener or opener_for_broker)

    class AnyFileIO(type(FileIO)):
        def __instancecheck__(cls, instance):
            return isinstance(instance, FileIO)

    class BrokeredFileIO(FileIO, metaclass=AnyFileIO):
        def __init__(self, file, mode="r", closefd=True, opener=None):
            super().__init__(file, mode, closefd, opener or opener_for_broker)

    builtins.open = io.open = _io.open = Open()
    io.FileIO = _io.FileIO = BrokeredFileIO
    io.open_code = _io.open_code = lambda path: builtins.open(path, "rb")

    def refuse_programs(event, _):
        if event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"):
            raise PermissionError(errno.EACCES, "Paddock's Python cannot start a program; run it from the shell")

    sys.addaudithook(refuse_programs)
    site.main()  # only now, since a module that it imports would keep the original functions


def paddock_main():
    import os, sys

    def usage(message):
        print("python3: " + message, file=sys.stderr)
        sys.exit(2)

    def parse(args):
        """Returns how to run (c, m, a script or standard input), what, and the arguments that are left."""
        while args and args[0].startswith("-") and args[0] != "-":
            option, args = args[0], args[1:]
            if option == "--":
                break
            if option in ("-V", "--version"):
                print("Python", sys.version.split()[0])
                sys.exit()
            for at, letter in enumerate(option[1:], 2):
                if letter in "cmWX":
                    if not option[at:] and not args:
                        usage("argument expected for the -%s option" % letter)
                    value, args = (option[at:], args) if option[at:] else (args[0], args[1:])
                    if letter in "cm":
                        return letter, value, args
                    if letter == "W":
                        __import__("warnings")._processoptions([value])
                    break
                if letter == "u":
                    sys.stdout.reconfigure(line_buffering=True, write_through=True)
                elif letter not in "BEIOPSbqs":
                    usage("option %s is unavailable in Paddock's Python" % option)
        return ("script", args[0], args[1:]) if args and args[0] != "-" else ("stdin", args[0] if args else "", args[1:])

    how, what, args = parse(sys.argv[1:])
    sys.argv = [{"c": "-c", "m": "-m"}.get(how, what)] + args
    main = sys.modules["__main__"] = type(sys)("__main__")
    sys.path.insert(0, {"m": os.getcwd(), "script": os.path.dirname(os.path.realpath(what or "."))}.get(how, ""))
    if how == "m":
        return __import__("runpy")._run_module_as_main(what)
    source, name = (what, "<string>") if how == "c" else (None, "<stdin>")
    if how == "script":
        name = main.__file__ = os.path.abspath(what)
        try:
            with open(what, "rb") as script:
                source = script.read()
        except OSError as error:
            usage("can't open file %r: [Errno %d] %s" % (name, error.errno, error.strerror))
    exec(compile(sys.stdin.buffer.read() if source is None else source, name, "exec"), vars(main))


def paddock_report(kind, error, trace):
    """Prints an uncaught exception without this file's frames."""
    import traceback

    frames = []
    while trace:
        if "paddock_hook" not in trace.tb_frame.f_globals:
            frames.append((trace.tb_frame, trace.tb_lasti, trace.tb_lineno))
        trace = trace.tb_next
    for frame in reversed(frames):
        trace = __import__("types").TracebackType(trace, *frame)
    traceback.print_exception(kind, error, trace)


__import__("sys").excepthook = paddock_report
paddock_hook()
paddock_main()
