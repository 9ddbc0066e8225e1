# RUN: %python %s | FileCheck %s
# ruff: noqa: E501
"""Nodes without `port` elements, where their edges leave room for doubt."""

from graphml import edges, node, show

ENDS = [node("x", "InPort"), node("w", "InPort"), node("y", "OutPort")]
MINUS = node("m", "zipWithSY", f="int f(int a, int b) { return a - b; }")

# CHECK-LABEL: == ordered_by_name: 0
# CHECK: forsyde.network @ordered_by_name(%[[W:.*]]: <i32> {{.*}}"w"{{.*}}, %[[X:.*]]: <i32>
# CHECK: mapSY "m" (%[[W]], %[[X]])
show("ordered_by_name", *ENDS, MINUS, edges("x>m.in10 w>m.in2 m>y"))

# CHECK-LABEL: == inputs: 1
# CHECK-NEXT: error: process 'm': the order of the node's 2 inputs is not known; give each edge a 'targetport'
show("inputs", *ENDS, MINUS, edges("x>m w>m m>y"))

# CHECK-LABEL: == half_named: 1
# CHECK-NEXT: error: process 'm', port 'in1': an in port takes one edge
show("half_named", *ENDS, MINUS, edges("x>m.in1 w>m m>y"))

# CHECK-LABEL: == pieces: 1
# CHECK-NEXT: error: process 'u': the order of the node's 2 outputs is not known; give each edge a 'sourceport'
show("pieces", *ENDS, node("u", "unzipSY"), node("z", "OutPort"), edges("x>u>y u>z"))

# CHECK-LABEL: == undirected: 1
# CHECK-NEXT: error: process 'x': the node declares no ports, so its edges need a direction
show("undirected", *ENDS, '<edge source="x" target="y" directed="false"/>')

# CHECK-LABEL: == misspelt: 1
# CHECK-NEXT: error: unknown key 'target_port'; write 'targetport'
misspelt = '<edge source="x" target="m"><data key="target_port">in</data></edge>'
show("misspelt", *ENDS, node("m", "mapSY"), misspelt)

# CHECK-LABEL: == short_type: 1
# CHECK-NEXT: error: process 'm': unknown process type 'map'; did you mean 'mapSY'?
show("short_type", *ENDS, node("m", "map"))
