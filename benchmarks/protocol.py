"""What stride and precision do to the results, against stride 1 in fp32 on the same targets.

python -m benchmarks.protocol [FLAGS OF depthlens infer]

Stride 1 costs a forward pass per prediction, so keep --files and --predictions small on a CPU.
The runs go to the default warehouse, and repeating the command resumes them.
"""

import subprocess
import sys

import depthlens
from depthlens.cli.terminal import print_table

SETTINGS = [(stride, "fp32") for stride in (1, 16, 64, 256, 512)] + [(16, "bf16"), (256, "bf16")]
TABLE = """
    with paired as (
        select
            ours.run,
            avg((ours.predicted_id <> exact.predicted_id)::int) as other_token,
            avg((ours.depth <> exact.depth)::int) as other_depth,
            avg(ours.depth) as depth,
            avg(ours.deep_null_ratio) as null_ratio,
            count(*) as targets
        from predictions as ours
        join predictions as exact using (language, file_id, position)
        where exact.run = 'protocol-1-fp32' and ours.run like 'protocol-%'
        group by ours.run
    )
    select
        stride, precision, targets,
        round(100 * avg(top1), 2) as "Top-1 %",
        round(100 * avg(mrr), 2) as "MRR %",
        round(depth, 3) as "mean depth",
        round(100 * null_ratio, 2) as "deep null ratio %",
        round(100 * other_token, 1) as "other token %",
        round(100 * other_depth, 1) as "other depth %"
    from paired join runs using (run) join accuracy using (run)
    where scope = 'all'
    group by all order by stride, precision desc
"""


def main() -> None:
    if any(flag.startswith("--warehouse") for flag in sys.argv):
        sys.exit("Name the warehouse in DEPTHLENS_WAREHOUSE.")
    for stride, precision in SETTINGS:
        command = [sys.executable, "-m", "depthlens", "infer", *sys.argv[1:]]
        command += [f"--run=protocol-{stride}-{precision}", f"--stride={stride}"]
        command += [f"--precision={precision}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    table = depthlens.connect().sql(TABLE)
    print_table(table.columns, table.fetchall())


if __name__ == "__main__":
    main()
