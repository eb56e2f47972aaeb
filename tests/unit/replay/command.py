"""Small lists for the command, and a way to read its table."""

NODES = "sn,cpu_milli,memory_mib,gpu,model\nn1,64000,262144,4,V100\n"
HEADER = "name,cpu_milli,memory_mib,num_gpu,creation_time,deletion_time"
JOBS = f"{HEADER},queue\nfirst,1000,1024,4,0,3600,a\nsécond,1000,1024,2,60,660,b\n"


def row(result, label):
    [line] = (line for line in result.stdout.splitlines() if line.startswith(label))
    return line.removeprefix(label).split()
