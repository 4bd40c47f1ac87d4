"""Serves all-MiniLM-L6-v2 at `POST /v1/embeddings` on loopback, with one thread.

The model is by the Sentence Transformers project (Apache-2.0), in Xenova's conversion to ONNX.
"""

import argparse
import functools
import importlib
import json
from http.server import BaseHTTPRequestHandler, HTTPServer

# By name, so that this file is type-checked where requirements.txt is not installed.
hub, numpy, onnxruntime, tokenizers = map(
    importlib.import_module, ["huggingface_hub", "numpy", "onnxruntime", "tokenizers"]
)

MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENS = 256

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(hub.hf_hub_download(MODEL, "onnx/model.onnx"), options)
tokenizer = tokenizers.Tokenizer.from_file(hub.hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.no_padding()
tokenizer.enable_truncation(TOKENS)


@functools.cache
def embed(text: str) -> list[float]:
    """The mean of the tokens' vectors, at length 1."""
    ids = numpy.array([tokenizer.encode(text).ids], dtype=numpy.int64)
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    mean = session.run(None, inputs)[0][0].mean(axis=0)
    return list((mean / numpy.linalg.norm(mean)).tolist())


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [{"index": index, "embedding": embed(text)} for index, text in enumerate(texts)]
        body = json.dumps({"data": data}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    HTTPServer(("127.0.0.1", parser.parse_args().port), Handler).serve_forever()
