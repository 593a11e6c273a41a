"""Streams an n x n array of doubles to another Python process and back, as raw messages of 1 MiB."""

import concurrent.futures
import json
import multiprocessing
import sys
import time

import grpc
import numpy as np

MESSAGE_BYTES = 1 << 20


def serve(pipe):
    """It stores nothing, and sends one message over and over."""
    message = bytes(MESSAGE_BYTES)

    def swallow(requests, context):
        return str(sum(map(len, requests))).encode()

    def pour(request, context):
        size = int(request)
        return (message[: size - start] for start in range(0, size, MESSAGE_BYTES))

    methods = {
        "Up": grpc.stream_unary_rpc_method_handler(swallow),
        "Down": grpc.unary_stream_rpc_method_handler(pour),
    }
    server = grpc.server(
        concurrent.futures.ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("Bare", methods)]
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    pipe.send(port)
    multiprocessing.parent_process().join()


def main(n):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=serve, args=[theirs], daemon=True).start()
    data = np.ones(n * n).view(np.uint8).data
    with grpc.insecure_channel(f"127.0.0.1:{ours.recv()}", [("grpc.enable_http_proxy", 0)]) as channel:
        grpc.channel_ready_future(channel).result(60)
        start = time.perf_counter()
        messages = (bytes(data[at : at + MESSAGE_BYTES]) for at in range(0, len(data), MESSAGE_BYTES))
        sent = int(channel.stream_unary("/Bare/Up")(messages))
        middle = time.perf_counter()
        result, received = np.empty(len(data), np.uint8).data, 0
        for message in channel.unary_stream("/Bare/Down")(str(sent).encode()):
            result[received : received + len(message)] = message
            received += len(message)
        end = time.perf_counter()
    if received != len(data):
        sys.exit("error: wrong result")
    print(
        json.dumps(
            {"up_gb_per_s": sent / 1e9 / (middle - start), "down_gb_per_s": sent / 1e9 / (end - middle)}
        )
    )


if __name__ == "__main__":
    main(int(sys.argv[2]))
