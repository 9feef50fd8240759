"""An agent for the Agent Client Protocol, which behaves as its arguments say."""
import json, os, signal, subprocess, sys, time

habit, detail = (sys.argv[1:] + [""])[:2]


def send(to=sys.stdout, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=to, flush=True)


def receive(method=None):
    message = json.loads(sys.stdin.readline())
    assert message.get("method") == method, message
    return message


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def say(text):
    for letter in text:
        update("agent_message_chunk", content={"type": "text", "text": letter})


def ask(method, **params):
    send(id="a", method=method, params={"sessionId": "s", **params})
    return receive()


def run_tool():
    update("tool_call", toolCallId="t", title="List", kind="execute", status="pending", rawInput={"cwd": "."})
    update("tool_call_update", toolCallId="t", status="in_progress", rawInput={"command": "ls fence"})
    update("tool_call_update", toolCallId="t", status="completed", content=[{"type": "content", "content": {"type": "text", "text": "three posts"}}])


def hang():
    time.sleep(600)


if habit == "hangs":
    hang()
if habit == "usage":
    sys.exit(print("Usage: agent [options]") or 2)
while habit == "rubbish":
    print("\x1b[2J{ loading")
if habit == "banner":
    print("Welcome!\r\n\r\n\ufeff", end="")

hello = receive("initialize")
offered = hello["params"].get("clientCapabilities", {})
assert not offered.get("terminal") and not any(offered.get("fs", {}).values()), offered
send(id=hello["id"], result={"protocolVersion": 2, "agentCapabilities": []} if habit == "newer" else {"protocolVersion": 1})

session = receive("session/new")
assert session["params"]["cwd"] == os.getcwd()
if habit == "sign-in":
    send(id=session["id"], error={"code": -32000, "message": "Authentication required"})
    hang()
send(id=session["id"], result={"sessionId": "s"})

prompt, reason = receive("session/prompt"), "end_turn"
while habit == "floods":
    print("\n" * 1000)  # the quickest to read, since a flood is measured by the minute
while habit == "pesters":
    send(id=1, method="terminal/create", params={})
if habit == "exits":
    say("Half")
    sys.exit(int(detail))
elif habit == "fails":
    send(id=prompt["id"], error={"code": -32603, "message": "Internal error", "data": {"details": "no such model"}})
    hang()
elif habit == "garbles":
    send(id=prompt["id"], error=json.loads(detail))
    sys.exit(sys.stdin.read())
elif habit == "stops":
    say("So far.")
    reason = detail
elif habit == "asks":
    say(ask(detail, path=os.path.abspath("made"), content="x", command="touch", args=[os.path.abspath("made")])["error"]["message"])
elif habit == "permission":
    options = [{"kind": kind, "optionId": kind, "name": kind} for kind in detail.split()]
    outcome = ask("session/request_permission", toolCall={"toolCallId": "t"}, options=options)["result"]["outcome"]
    say(outcome.get("optionId", outcome["outcome"]))
elif habit == "obeys":
    run_tool()
    receive("session/cancel")
    open("cancelled", "w").write("yes")
    reason = "cancelled"
elif habit == "deaf":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    run_tool()
    hang()
elif habit == "steered":
    run_tool()
    receive("session/cancel")
    send(id=prompt["id"], **json.loads(detail))
    prompt = receive("session/prompt")
    say(prompt["params"]["prompt"][0]["text"])
elif habit == "repeats":
    run_tool()
    update("agent_message_chunk", content={"type": "text", "text": prompt["params"]["prompt"][0]["text"]})
elif habit == "tells":
    say("The key is " + os.environ["KEY"])
elif habit == "stdio":
    server = session["params"]["mcpServers"][0]
    shim = subprocess.Popen([server["command"], *server["args"]], env={v["name"]: v["value"] for v in server["env"]},
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    send(shim.stdin, id=1, method="initialize", params={"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}})
    shim.stdout.readline()
    send(shim.stdin, method="notifications/initialized")
    send(shim.stdin, id=2, method="tools/call", params={"name": "greet", "arguments": {"Name": "fence"}})
    say(json.loads(shim.stdout.readline())["result"]["content"][0]["text"])
    shim.stdin.close()
    assert shim.wait() == 0
elif habit != "silent":
    say("Looking.")
    run_tool()
    update("novel_kind", content=7)
    say("Done.")
send(id=prompt["id"], result={"stopReason": reason})
