import json


def write_safetensors(path, tensors, dtype):
    encode = {
        "F32": lambda values: values.astype("<f4"),
        "F16": lambda values: values.astype("<f2"),
        "BF16": lambda values: (values.astype("<f4").view("<u4") >> 16).astype("<u2"),
    }[dtype]
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in tensors.items():
        encoded = encode(values).tobytes()
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [len(data), len(data) + len(encoded)]}
        data += encoded
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
