"""Writes SDF networks as ForSyDe-SystemC exports them."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring


class Export:
    """One file. Ports are `in0`, ... and `out0`, ...; an end is `process.port`."""

    def __init__(self, name="top", moc="sdf", type="int"):
        self.root = Element("process_network", name=name)
        self.moc, self.type = moc, type

    def _port(self, parent, name, direction, type=None, **bound):
        attributes = {"name": name, "moc": self.moc, "type": type or self.type}
        SubElement(parent, "port", attributes, direction=direction, **bound)

    def _ports(self, parent, inputs, outputs):
        for direction, types in ("in", inputs), ("out", outputs):
            types = [None] * types if isinstance(types, int) else types
            for k, type in enumerate(types):
                self._port(parent, f"{direction}{k}", direction, type)

    def leaf(self, name, constructor, inputs, outputs, **arguments):
        """`inputs` and `outputs` are counts, or lists of types."""
        leaf = SubElement(self.root, "leaf_process", name=name)
        self._ports(leaf, inputs, outputs)
        element = SubElement(leaf, "process_constructor", name=constructor)
        element.set("moc", self.moc)
        for key, value in arguments.items():
            SubElement(element, "argument", name=key, value=str(value))
        return self

    def comb(self, name, consumed, produced, function=None, **types):
        rates = {f"i{k + 1}toks": rate for k, rate in enumerate(consumed)}
        return self.leaf(
            name,
            f"comb{len(consumed)}".rstrip("1"),
            types.get("inputs", len(consumed)),
            types.get("outputs", 1),
            _func=function or f"{name}_func",
            o1toks=produced,
            **rates,
        )

    def comb_mn(self, name, consumed, produced, swapped=False):
        itoks, otoks = (produced, consumed) if swapped else (consumed, produced)
        arguments = {"_func": f"{name}_func", "otoks": otoks, "itoks": itoks}
        return self.leaf(name, "combMN", len(consumed), len(produced), **arguments)

    def composite(self, name, component, inputs=1, outputs=1):
        element = SubElement(self.root, "composite_process", name=name)
        element.set("component_name", component)
        self._ports(element, inputs, outputs)
        return self

    def connect(self, *ends):
        """Joins each to the next. A bare process stands for its first ports."""
        for source, target in zip(ends, ends[1:], strict=False):
            source, _, output = source.partition(".")
            target, _, input = target.partition(".")
            SubElement(
                self.root,
                "signal",
                source=source,
                source_port=output if output.startswith("out") else "out0",
                target=target,
                target_port=input if input.startswith("in") else "in0",
            )
        return self

    def expose(self, name, end, type=None):
        process, port = end.split(".")
        direction = port.rstrip("0123456789")
        bound = {"bound_process": process, "bound_port": port}
        self._port(self.root, name, direction, type, **bound)
        return self

    def __str__(self):
        indent(self.root, "\t")
        return (
            '<?xml version="1.0" ?>\n<!DOCTYPE process_network SYSTEM "forsyde.dtd" >\n'
            + tostring(self.root, "unicode")
            + "\n"
        )
