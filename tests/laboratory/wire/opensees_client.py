"""OpenSees' side of the wire's tests: a frame of two storeys with a yielding brace in the second.

Its argument is a JSON list of [integrator, port, steps]. With no port, the brace is OpenSees' own
`Steel01`. For each run it prints a line of JSON: the roof's history and the seconds that it took.
"""

import json
import math
import socket
import sys
import time

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("OpenSeesPy listens on every address: run this through tests/isolated.sh")

import openseespy.opensees as ops

DT, STIFFNESS, STRENGTH, HARDENING = 0.005, 2e6, 8e3, 0.05
INTEGRATORS = {
    "NewmarkExplicit": (0.5,),
    "CentralDifference": (),
    "KRAlphaExplicit": (0.5,),
    "AlphaOS": (0.9,),
    "Newmark": (0.5, 0.25),
}


def run(integrator, port, steps):
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(0, 0.0)
    ops.fix(0, 1)
    ops.uniaxialMaterial("Elastic", 1, 4e6)
    for floor in (1, 2):
        ops.node(floor, 0.0, "-mass", 1e4)
        ops.element("zeroLength", floor, floor - 1, floor, "-mat", 1, "-dir", 1)
    if port:
        ends = "-node", 1, 2, "-dof", 1, "-dof", 1
        ops.element("genericClient", 3, *ends, "-server", port, "127.0.0.1", "-noRayleigh")
    else:
        ops.uniaxialMaterial("Steel01", 2, STRENGTH, STIFFNESS, HARDENING)
        ops.element("zeroLength", 3, 1, 2, "-mat", 2, "-dir", 1)
    ground = [3 * math.sin(12 * DT * i) for i in range(steps + 2)]
    ops.timeSeries("Path", 1, "-dt", DT, "-values", *ground)
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("FullGeneral")
    ops.test("NormDispIncr", 1e-14, 50)
    # AlphaOS splits the force at the initial stiffness, which is the only one that the wire gives.
    ops.algorithm(
        *{"Newmark": ["Newton"], "AlphaOS": ["Linear", "-initial"]}.get(integrator, ["Linear"])
    )
    ops.integrator(integrator, *INTEGRATORS[integrator])
    ops.analysis("Transient")
    roof, start = [], time.perf_counter()
    for step in range(steps):
        assert ops.analyze(1, DT) == 0
        roof.append(ops.nodeDisp(2, 1))
        if step % 50 == 0:
            ops.eleForce(3)  # as a recorder asks between steps, which must move nothing
    seconds = time.perf_counter() - start
    ops.wipe()
    return {"roof": roof, "seconds": seconds}


for case in json.loads(sys.argv[1]):
    print(json.dumps(run(*case)), flush=True)
