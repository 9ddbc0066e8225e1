# RUN: %python %s | FileCheck %s
# ruff: noqa: E501
"""One model as different tools save it, and files that are not GraphML."""

import re
import subprocess

from graphml import FOLDER, edges, graph, node, run, sink, source

TRANSLATE = ["forsyde-translate", "--import-graphml"]
PATH = FOLDER / "2 models.graphml"
FUNCTION = "int f(int a) {\n  // é\n  return a < 0 ? -a : a + 1;\n}"
BODY = graph(source(), sink(), node("m", "mapSY", "in out", f=FUNCTION), edges("x>m>y"))
CLEAN = f"<graphml>{BODY}</graphml>"


def translate(contents):
    PATH.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return subprocess.check_output([*TRANSLATE, PATH], text=True)


def refuse(label, contents):
    PATH.write_bytes(contents)
    run(label, *TRANSLATE, PATH)


# CHECK: llvm.select
# CHECK: forsyde.network @model_2_models(
expected = translate(CLEAN)
print(expected)

KEYS = """<graphml>
<key id="d0" for="node" attr.name="process_type"><default>mapSY</default></key>
<key id="d1" for="node" attr.name="procfun_arg"/>"""
for variant in [
    CLEAN.encode("utf-8-sig"),
    CLEAN.encode("utf-16"),
    ('<?xml version="1.0" encoding="ISO-8859-1"?>' + CLEAN).encode("latin-1"),
    *(
        (f'<?xml version="1.0" encoding="{name}"?>' + CLEAN).encode(name)
        for name in ("windows-1252", "latin-1", "utf8")
    ),
    CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("<node", "<!-- <node/> --><node"),
    CLEAN.replace("a &lt; 0", "<![CDATA[a < 0]]>"),
    CLEAN.replace("mapSY", " MAPsy\n"),
    re.sub("<port.*?</port>", "", CLEAN),
    '<!DOCTYPE graphml SYSTEM "absent.dtd">' + CLEAN,
    CLEAN.replace("<", "<g:").replace("<g:/", "</g:"),
    CLEAN.replace('"process_type"', '" Process_Type "'),
    CLEAN.replace("</node>", '<data key="d9"><y:Shape type="box"/></data></node>'),
    CLEAN.replace("</node>", '<data key="process_type"/></node>'),
    CLEAN.replace("</graphml>", "<graph><node/></graph></graphml>"),
    CLEAN.replace("<graphml>", KEYS)
    .replace('<data key="process_type">mapSY</data>', "")
    .replace('key="process_type"', 'key="d0"')
    .replace('key="procfun_arg"', 'key="d1"'),
]:
    assert translate(variant) == expected, variant

# CHECK-LABEL: == empty: 1
# CHECK-NEXT: error: malformed XML: no element found
refuse("empty", b"")

# CHECK-LABEL: == cut: 1
# CHECK-NEXT: error: malformed XML: the file ends too early
# CHECK-NEXT: note: element 'graph' is still open
refuse("cut", b"<graphml><graph>")

# CHECK-LABEL: == bare_less_than: 1
# CHECK-NEXT: error: malformed XML: {{.*}}; put C that contains '<' or '&' inside <![CDATA[ ... ]]>
refuse("bare_less_than", CLEAN.replace("&lt;", "<").encode())

# CHECK-LABEL: == undeclared_encoding: 1
# CHECK-NEXT: error: malformed XML: {{.*}}; a file must be UTF-8 unless it declares its encoding
refuse("undeclared_encoding", CLEAN.encode("latin-1"))

# CHECK-LABEL: == unknown_encoding: 1
# CHECK-NEXT: error: cannot read the file in the encoding that it declares, 'runes'
refuse("unknown_encoding", b'<?xml version="1.0" encoding="runes"?><graphml/>')

# CHECK-LABEL: == entity: 1
# CHECK-NEXT: error: the XML entity 'e' is not expanded
refuse("entity", b'<!DOCTYPE graphml [<!ENTITY e "1">]><graphml>&e;</graphml>')

# CHECK-LABEL: == entity_of_dtd: 1
# CHECK-NEXT: error: the XML entity 'e' is not expanded
refuse("entity_of_dtd", b'<!DOCTYPE graphml SYSTEM "a.dtd"><graphml>&e;</graphml>')

# CHECK-LABEL: == markup_in_value: 1
# CHECK-NEXT: error: the value of 'procfun_arg' holds an element
refuse("markup_in_value", CLEAN.replace("a + 1", "a<br/> + 1").encode())

# CHECK-LABEL: == other_root: 1
# CHECK-NEXT: error: expected the element 'graphml', not 'process_network'
refuse("other_root", b"<process_network/>")

# CHECK-LABEL: == no_graph: 1
# CHECK-NEXT: error: the file has no 'graph'
refuse("no_graph", b"<graphml>" + b"<a>" * 99999 + b"</a>" * 99999 + b"</graphml>")


def refuse_haskell(kind, **keys):
    text = graph(node("u", "UnzipNSY", "in out"), node("p", kind, "in out", **keys))
    refuse("haskell", f"<graphml>{text}</graphml>".replace("&amp;", "&").encode())


# CHECK-COUNT-3: error: process 'p': {{.*}} its functions are Haskell
refuse_haskell("ZipWithNSY", value_arg="incr a_0 = a_0 GHC.Num.+ 1")
refuse_haskell("ZipWithNSY", f="incr a_0 = a_0 GHC.Num.+ 1")
refuse_haskell("SysIns", instance_parent="counter")
# CHECK: error: malformed XML: {{.*}} its functions are Haskell
refuse_haskell("ZipWithNSY", value_arg="low a_0 = a_0 Data.Bits..&. 1")
haskell = '<data key="value_arg">f a = abs a</data><data key="procfun_arg">'
assert translate(CLEAN.replace('<data key="procfun_arg">', haskell)) == expected
