"""AWS on loopback: moto, behind a proxy that adds what moto cannot produce.

moto keeps the services, task definitions, functions and logs. It runs no tasks and no functions, so the proxy
supplies a service's tasks and counts and the time of a function's last change, and a loop writes the log lines of
invocations. They follow what moto holds, so a fix shows only if it reached moto.
"""

import importlib
import io
import json
import logging
import threading
import time
import urllib.error
import urllib.request
import uuid
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

MOTO = "http://127.0.0.1:5000"
Json = dict[str, Any]

EXITED = {
    "stopCode": "EssentialContainerExited",
    "stoppedReason": "Essential container in task exited",
}
FAULTS: dict[str, Json] = {
    "release": EXITED | {"exitCode": 2},
    "glutton": EXITED
    | {
        "exitCode": 137,
        "reason": "OutOfMemoryError: Container killed due to memory usage",
    },
    "unpulled": {
        "stopCode": "TaskFailedToStart",
        "stoppedReason": "CannotPullContainerError: manifest not found",
    },
    "sickly": {
        "stopCode": "ServiceSchedulerInitiated",
        "stoppedReason": "Task failed container health checks",
    },
}
REPLACED = {
    "stopCode": "ServiceSchedulerInitiated",
    "stoppedReason": "Scaling activity initiated by (deployment 1)",
}
# What a call needs once the faults have begun: seconds and megabytes.
NEEDS = {
    "slow-old": (5, 60),
    "slow-new": (5, 60),
    "hopeless": (999, 60),
    "hungry": (1, 200),
    "raising": (1, 60),
}


def client(service: str) -> Any:
    return importlib.import_module("boto3").client(
        service,
        "eu-west-1",
        endpoint_url=MOTO,
        aws_access_key_id="testing",
        aws_secret_access_key="testing",
    )


@dataclass
class Service:
    deployed_at: float = time.time() - 86400
    failing: bool = False
    stopped: list[Json] = field(default_factory=list)


class World:
    def __init__(self) -> None:
        self.ecs, self.functions, self.logs = (
            client("ecs"),
            client("lambda"),
            client("logs"),
        )
        self.services = {name: Service() for name in [*FAULTS, "steady"]}
        self.broken = False
        self.succeeds: dict[str, bool] = {}
        self.modified: dict[str, str] = {}
        self.ecs.create_cluster(clusterName="prod")
        self.logs.create_log_group(logGroupName="/ecs/shop")
        for name in self.services:
            self.ecs.create_service(
                cluster="prod",
                serviceName=name,
                taskDefinition=self.define(name),
                desiredCount=1,
            )
        role = client("iam").create_role(RoleName="lambda", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
        code = io.BytesIO()
        with zipfile.ZipFile(code, "w") as archive:
            archive.writestr("main.py", "")
        for name in [*NEEDS, "calm", "idle"]:
            self.functions.create_function(
                FunctionName=name,
                Role=role,
                Runtime="python3.12",
                Handler="main.run",
                Code={"ZipFile": code.getvalue()},
                Environment={"Variables": {"API_TOKEN": "tangerine-marmalade"}},
            )
        for name in [*NEEDS, "calm"]:
            self.logs.create_log_group(logGroupName=f"/aws/lambda/{name}")
            self.logs.create_log_stream(logGroupName=f"/aws/lambda/{name}", logStreamName="[$LATEST]1")

    def define(self, name: str) -> str:
        log = {
            "logDriver": "awslogs",
            "options": {"awslogs-group": "/ecs/shop", "awslogs-stream-prefix": "ecs"},
        }
        container = {
            "name": "app",
            "image": f"{name}:latest",
            "memory": 512,
            "logConfiguration": log,
        }
        answer = self.ecs.register_task_definition(family=name, containerDefinitions=[container])
        return str(answer["taskDefinition"]["taskDefinitionArn"])

    def definition(self, name: str) -> str:
        return str(self.ecs.describe_services(cluster="prod", services=[name])["services"][0]["taskDefinition"])

    def write(self, group: str, stream: str, at: float, *lines: str) -> None:
        events = [{"timestamp": int(at * 1000), "message": line} for line in lines]
        self.logs.put_log_events(logGroupName=group, logStreamName=stream, logEvents=events)

    def stop(self, name: str, why: Json, ago: float) -> None:
        at, task = time.time() - ago, uuid.uuid4().hex
        self.logs.create_log_stream(logGroupName="/ecs/shop", logStreamName=f"ecs/app/{task}")
        self.write(
            "/ecs/shop",
            f"ecs/app/{task}",
            at,
            "FATAL unknown option --fast" if name == "release" else "ready",
        )
        sidecar = [{"name": "sidecar", "exitCode": 143}] if "exitCode" in why else []
        containers = [*sidecar, why | {"name": "app"}]
        times = {"startedAt": at - 5, "stoppedAt": at}
        arns = {
            "taskArn": f"arn:aws:ecs:eu-west-1:1:task/prod/{task}",
            "taskDefinitionArn": self.definition(name),
        }
        self.services[name].stopped.append(why | times | arns | {"containers": containers})

    def inject(self) -> None:
        self.stop("release", REPLACED, 100)
        self.ecs.update_service(cluster="prod", service="release", taskDefinition=self.define("release"))
        self.services["release"].deployed_at = time.time() - 100
        for name, fault in FAULTS.items():
            for ago in (60, 30, 1):
                self.stop(name, fault, ago)
            self.services[name].failing = True
        self.broken = True

    def deployed(self, name: str) -> None:
        service = self.services[name]
        service.deployed_at = time.time()
        service.failing = name == "glutton" or self.definition(name).endswith("release:2")

    def invoke(self, name: str) -> None:
        limits = self.functions.get_function_configuration(FunctionName=name)
        timeout, memory, request = limits["Timeout"], limits["MemorySize"], uuid.uuid4()
        seconds, megabytes = NEEDS[name] if self.broken and name in NEEDS else (1, 60)
        lines = [
            f"[ERROR]\t2026-01-05T03:00:00Z\t{request}\tlogged by the handler, which went on",
            (
                f"REPORT RequestId: {request}\tDuration: {min(seconds, timeout) * 1000}.00 ms\tBilled Duration: 1 ms\t"
                f"Memory Size: {memory} MB\tMax Memory Used: {min(megabytes, memory)} MB\t"
            ),
        ]
        self.succeeds[name] = seconds <= timeout and megabytes <= memory
        if seconds > timeout and name == "slow-old":
            lines.append(f"2026-01-05T03:00:00Z {request} Task timed out after {timeout}.00 seconds")
        elif seconds > timeout:
            lines[-1] += "Status: timeout"
        elif megabytes > memory:
            lines[-1] += "Status: error\tError Type: Runtime.OutOfMemory"
        elif self.broken and name == "raising":
            lines.insert(1, "[ERROR] KeyError: 'bucket'\rTraceback (most recent call last):")
        self.write(f"/aws/lambda/{name}", "[$LATEST]1", time.time(), *lines)

    def limits(self) -> str:
        listed = self.functions.list_functions()["Functions"]
        return ", ".join(sorted(f"{f['FunctionName']} {f['Timeout']} {f['MemorySize']}" for f in listed))

    def tasks(self, operation: str, request: Json) -> Json:
        if operation == "DescribeTasks":
            return {"tasks": [t for s in self.services.values() for t in s.stopped if t["taskArn"] in request["tasks"]]}
        # Two to a page, so that a client that does not follow pages misses the newest.
        stopped, start = (
            self.services[request["serviceName"]].stopped,
            int(request.get("nextToken", 0)),
        )
        more = {"nextToken": str(start + 2)} if start + 2 < len(stopped) else {}
        return {"taskArns": [task["taskArn"] for task in stopped[start : start + 2]]} | more

    def with_counts(self, answer: Json) -> Json:
        for described in answer["services"]:
            service = self.services[described["serviceName"]]
            counts = {
                "runningCount": int(not service.failing),
                "createdAt": service.deployed_at,
            }
            described["deployments"] = [counts | {"status": "PRIMARY", "taskDefinition": described["taskDefinition"]}]
        return answer


class Proxy(BaseHTTPRequestHandler):
    world: World

    def answer(self) -> tuple[int, dict[str, str], bytes]:
        world, body = (
            self.world,
            self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        operation = self.headers.get("X-Amz-Target", "").rpartition(".")[2]
        if self.path == "/test/inject":
            world.inject()
            return 200, {}, b""
        if self.path == "/test/limits":
            return 200, {}, world.limits().encode()
        if (name := self.path.removeprefix("/test/well/")) != self.path:
            well = not world.services[name].failing if name in world.services else world.succeeds[name]
            return 200 if well else 503, {}, b""
        if operation in ("ListTasks", "DescribeTasks"):
            return (
                200,
                {},
                json.dumps(world.tasks(operation, json.loads(body))).encode(),
            )
        request = urllib.request.Request(MOTO + self.path, body or None, dict(self.headers), method=self.command)
        try:
            reply = urllib.request.urlopen(request)
        except urllib.error.HTTPError as refusal:
            return (
                refusal.code,
                {"X-Amzn-ErrorType": refusal.headers.get("X-Amzn-ErrorType", "")},
                refusal.read(),
            )
        content = reply.read()
        if operation == "DescribeServices":
            content = json.dumps(world.with_counts(json.loads(content))).encode()
        elif operation == "UpdateService":
            world.deployed(json.loads(body)["service"])
        elif self.path.endswith("/configuration") and self.command == "PUT":
            world.modified[self.path] = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "+0000")
        elif self.path in world.modified:
            content = json.dumps(json.loads(content) | {"LastModified": world.modified[self.path]}).encode()
        return reply.status, {}, content

    def do_GET(self) -> None:
        status, headers, content = self.answer()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_GET


def main() -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    importlib.import_module("moto.server").ThreadedMotoServer("127.0.0.1", 5000).start()
    Proxy.world = World()
    threading.Thread(
        target=ThreadingHTTPServer(("127.0.0.1", 4566), Proxy).serve_forever,
        daemon=True,
    ).start()
    Path("/run/aws-ready").touch()
    while True:
        for name in [*NEEDS, "calm"]:
            Proxy.world.invoke(name)
        time.sleep(1.5)


if __name__ == "__main__":
    main()
