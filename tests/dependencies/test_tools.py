import pytest

from porter.testing import assert_reports, assert_unchanged
from porter_rules.dependencies._tools import TOOLS

SHELL = {"filename": "run.sh"}


@pytest.mark.parametrize(
    "source",
    [
        'run(["nvidia-smi", "-L"])',
        'os.system(f"nvcc {source} -o a")',
        'run("nsys profile python a.py", shell=True)',
        'os.system("nsys launch -- ./a")',
        'shutil.which("nvcc")',
        'Path(home) / "bin" / "nvcc"',
        'compiler = os.environ.get("NVCC", "nvcc")',
        'flags = ["-I/usr/local/cuda-12.1/include"]',
        'home = f"/usr/local/cuda-{version}/bin"',
        'home = "/opt/cuda-" + version',
        'os.environ["PATH"] += ":/usr/local/cuda/bin"',
        'flags = "-O2 -I /usr/local/cuda/include"',
        'os.system("cp a /usr/local/cuda/lib64")',
        'os.system("sudo ncu python a.py")',
        'os.system("cd a;ncu ./b")',
        'run_cmd("nvidia-smi")',
        'asyncio.create_subprocess_exec("nvidia-smi", "-L")',
        'build(compiler="nvcc")',
        'self.line += " && sudo nvidia-smi -pm 1"',
        'output = run(shlex.split("cd a && compute-sanitizer ./" + name))["out"]',
        'command = ["sudo", "tegrastats"] + more; Popen(command)',
    ],
)
def test_programs_and_folders_in_python(source):
    assert len(assert_reports(f"{source}\n", "CUDA", rule="cuda-tool")) == 1


@pytest.mark.parametrize(
    "source",
    [
        'args = {"nvcc": []}; args["nvcc"] += x; args.get("nvcc"); "nvcc" in args',
        'for key in ("nvcc", "mcc"): pass',
        'warn("nvcc was not found in /usr/local/cuda")',
        '"""nvcc -V"""',
        'print("Then try nvcc -V"); check_version(a, "an old nvcc version")',
        'assert a, "first run nvidia-smi -L"; add(help="as in nvidia-smi -L")',
        'page = "https://example.com/opt/cuda/a.html"',
        'run(flags={"nvcc": more["nvcc"]}); label = "timed under nsys"',
        'name = "concurrency"; path = "/usr/local/cudatext"',
    ],
)
def test_python_near_misses(source):
    assert_unchanged(f"{source}\n", rule="cuda-tool")


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("export CUDA_VISIBLE_DEVICES=0; echo $CUDA_VISIBLE_DEVICES", "MUSA_VISIBLE_DEVICES"),
        ('echo "${NCCL_DEBUG:-WARN}"', "MCCL_DEBUG"),
        ("CUBLAS_WORKSPACE_CONFIG=:4096:8 python a.py", "MUBLAS_WORKSPACE_CONFIG"),
        ("CUDA_DEVICE_MAX_CONNECTIONS=1 python a.py", "a setting like it"),
        ('count="$(nvidia-smi -L | wc -l)"', "mthreads-gmi"),
        ("if ! command -v nvcc; then exit; fi", "mcc"),
        ("A=1 sudo -E /usr/local/cuda/bin/ncu python a.py", "torch.profiler"),
        ("export PATH=/usr/local/cuda/bin:$PATH", "toolkit"),
        ("PATH=/usr/local/cuda-${V}/bin:$PATH", "toolkit"),
        ("ls /usr/local/cuda-$V", "toolkit"),
        ("ls /usr/local/cuda-*/lib64", "toolkit"),
        ("ls /opt/cuda-12.$MINOR", "toolkit"),
        ("ls /usr/lib/cuda", "toolkit"),
        ("ls /usr/local/cuda-10.1-cudnn7", "toolkit"),
        ('TORCH_NVCC_FLAGS="-O2" make', "TORCH_NVCC_FLAGS"),
        ("pip install a -f https://example.com/whl/torch-${T}+cu${V}.html", "`cu${V}`"),
        ("pip install a -f https://example.com/wheels/torch-2.1/cu118/repo.html", "`cu118`"),
        ("pip install a -f https://example.com/a/dist/cu118/torch2.1/index.html", "`cu118`"),
        ("pip install a==0.6+pt20cu118", "`+pt20cu118`"),
        ("pip install spconv-cu${V}", "spconv"),
        ("pip install a -f https://example.com/whl/torch-${T}+${CUDA}.html", "`${CUDA}`"),
        ("pip install a -f https://example.com/py38_cu113_pyt1110/a.html", "`cu113`"),
        ("pip install a -f https://example.com/torch-2.1%2Bcu118.html", "`cu118`"),
        ("conda install -c team/label/cu118 a", "`cu118`"),
        ("pip install https://example.com/flash_attn-2.7+cu126-cp310.whl", "CUDA-only"),
        ("conda install dgl-cuda11.3", "dgl-cuda11.3"),
        ("set -e; ml cuda", "`cuda`"),
        ("module purge -f&& ml cuda", "`cuda`"),
        ("case $1 in --gpu) ml cuda;; esac", "`cuda`"),
        ("pip install a -f https://example.com/whl/torch-2.1.0+cu118.html", "`cu118`"),
        ("module load gcc cuda/12.1", "cuda/12.1"),
        ("python -m pip install -q torch \\\n  'flash-attn>=2'", "flash-attn"),
        ("ml gcc cuda/12.1", "cuda/12.1"),
        ("sudo -u me nvidia-smi", "mthreads-gmi"),
        ("srun -p gpu -n 1 env A=1 nvidia-smi -L", "mthreads-gmi"),
        ("sudo -E nvcc -o ncu a.cu", "mcc"),
        ("srun -J ncu --partition gpu -n $(nproc) nvidia-smi", "mthreads-gmi"),
        ("srun -p ${QUEUE:-gpu} \\\n  -o logs/ncu 2>logs/nsys nvidia-smi", "mthreads-gmi"),
        ("mpirun -np $N --mca btl ^openib nsys profile a", "torch.profiler"),
        ('ssh -p 22 node "nvidia-smi"', "mthreads-gmi"),
        ('docker run app /bin/bash -c "nvidia-smi"', "mthreads-gmi"),
        ('CFLAGS="-O2 -g" nvcc a.cu', "mcc"),
        ('START="$SUDO nsys profile"', "torch.profiler"),
        ("make CC=nvcc", "mcc"),
        ("NVCC=${NVCC:-nvcc}", "mcc"),
        ('out=$(within "$LIMIT" dcgmi diag -r 2)', "CUDA only"),
        ("[ -x /usr/local/cuda/bin/nvcc ]", "mcc"),
        ("cp /usr/local/cuda/bin/nvcc .", "toolkit"),
        ("if true; then ml cuda; fi", "`cuda`"),
        ("case $1 in gpu) nvidia-smi ;; esac", "mthreads-gmi"),
        ("PYTHONPATH=$(pwd):`pwd`/src nsys profile python a.py", "torch.profiler"),
        ("A=${GPUS[$((i%8))]} B=${1:-${GPU}} C={gpu} D=${{ matrix.a }} ncu ./a", "torch.profiler"),
        ("srun --jobid 123 /usr/bin/time -v watch -dn 1 nvidia-smi", "mthreads-gmi"),
        ("local command=(nsys profile a)", "torch.profiler"),
        ('"$ROOT"/bin/nvcc a.cu', "mcc"),
        ("version=`nvcc`", "mcc"),
        ("ssh `hostname` bash -c -e nvidia-smi", "mthreads-gmi"),
        ("module load gcc/$(cat v) \\\n  cuda/12", "`cuda/12`"),
        ("(nvidia-smi)", "mthreads-gmi"),
        ("diff <(nvidia-smi) old", "mthreads-gmi"),
        ("case $1 in\n  gpu|all) nvidia-smi ;;\nesac", "mthreads-gmi"),
        ("until ssh node nvidia-smi; do sleep 1; done", "mthreads-gmi"),
        ('nice bash -lc "nvcc a.cu"', "mcc"),
        ('case $1 in\n  "all cards") nvidia-smi ;;\nesac', "mthreads-gmi"),
        ('"$(dirname "$0")"/nvcc a.cu', "mcc"),
        ("CC=$(pwd)/bin/nvcc make", "mcc"),
        ("`pwd`/nvcc a.cu", "mcc"),
        ("bash --login -euo pipefail -c nvidia-smi", "mthreads-gmi"),
        ("docker run --rm -it -v /a:/b --name nsys app nvidia-smi", "mthreads-gmi"),
        ("sudo docker exec app nvidia-smi", "mthreads-gmi"),
        ("kubectl -n gpu exec pod -- nvidia-smi", "mthreads-gmi"),
        ("srun singularity exec --nv app.sif nvcc a.cu", "mcc"),
        ("module swap cuda/11 cuda/12", "`cuda/12`"),
        ("docker run --rm --read-only app nvcc", "mcc"),
        ("docker run --entrypoint nvidia-smi app", "mthreads-gmi"),
        ("mpirun --cpu-set 0-3 ncu ./a", "torch.profiler"),
        ("echo nvcc -O3 a.cu >> job.sh", "mcc"),
        ("ccache $(dirname $0)/nvcc a.cu", "mcc"),
        ("ml switch cuda/12.1 && make", "`cuda/12.1`"),
        ("module swap cuda/12.1 2>/dev/null", "`cuda/12.1`"),
        ("ml swap cuda/11 \\\n  cuda/12", "`cuda/12`"),
        ("module -q load cuda", "`cuda`"),
        ("${NVCC-nvcc} a.cu", "mcc"),
        ("nsys stats report${i}.nsys-rep", "torch.profiler"),
        ('echo "Running nvidia-smi"; nvidia-smi -L | head', "mthreads-gmi"),
        ('echo "Then try nvcc -V"', "mcc"),
        ("ssh node ml cuda", "`cuda`"),
        ('settings() {\n  echo "export CC=nvcc"\n}', "mcc"),
        ("echo export CC=$(dirname $(which gcc || true))/nvcc", "mcc"),
        ("uv add flash-attn", "flash-attn"),
        ("pip -q install flash-attn", "flash-attn"),
        ("conda create -n a cudatoolkit=11.3", "cudatoolkit"),
        ("apt-get install -y cuda-toolkit-12-1", "this package is CUDA's"),
        ("docker run --gpus all app", "container runtime"),
        ("docker run --runtime=nvidia app", "container runtime"),
        ("docker pull nvidia/cuda:12.1.0-base", "built on CUDA"),
    ],
)
def test_shell(line, word):
    assert len(assert_reports(f"{line}\n", word, **SHELL)) == 1


@pytest.mark.parametrize(
    "line",
    [
        "# CUDA_VISIBLE_DEVICES=0 nvidia-smi",
        'echo "run nvidia-smi to see the cards"; cat nvcc.log; MY_CUDA_HOME=1',
        "export CUDA_VISIBLE_DEVICES=0 MUSA_VISIBLE_DEVICES=0",
        "pip install torch && echo apex",
        "cd ml && ls cuda; sudo cat nvcc",
        'find . | xargs -0 grep -l "nvcc"; sudo -E rm -f /usr/bin/nvcc; srun -l echo "nvidia-smi says"',
        "srun -J ncu -o logs/nsys python a.py --log-dir ncu --steps 3",
        'echo "1) nvcc is next (see cuobjdump), $(date): nsys"',
        'log_info "Trying nvidia-smi again" >&2; state="nvidia-smi failed"; fail "no lines from dcgmi"',
        "mkdir $(pwd)/nsys; apt-get download libnvcc x-nvcc; $nvcc a.cu; ${nvcc} b.cu",
        "python -m ml --device cuda; docker build -t ml -f cuda.Dockerfile .",
        'echo "Running nvidia-smi" || true; echo "--- nvidia-smi ---"',
        'echo "Running" \\\n  "nvidia-smi"',
        'case $1 in\n  gpu) echo "Running nvidia-smi" ;;\nesac',
        'echo "ml stack with CUDA ready"',
        "wget https://example.org/files/nvidia-docker",
        'fail "nvidia-smi failed -- draining"',
        "ml unload cuda; ml -cuda; ml spider cuda; module unload cuda",
        "ml swap cuda rocm; (module load gcc) > cuda.log",
        'echo "Check:\n1. nvidia-smi works"',
        "docker run --name ncu app ls",
        "ls /opt/cuda_ext /usr/local/cuda-notes",
        'ml = torch.device("cuda")',
        'echo "done (nvidia-smi is absent), (see) nvcc"',
        "python a.py --gpus 0,1 --model nvidia/mit-b0 --device cuda",
    ],
)
def test_shell_near_misses(line):
    assert_unchanged(f"{line}\n", **SHELL)


@pytest.mark.parametrize(
    ("filename", "line"),
    [
        ("Dockerfile", "RUN nvcc -V"),
        ("Dockerfile", 'CMD ["nvidia-smi"]'),
        ("job.yaml", "- run: sudo nvidia-smi"),
        ("job.yaml", "script:\n  - nvcc a.cu"),
        ("Dockerfile", 'CMD [ "nvidia-smi" ]'),
        ("Dockerfile", 'ENTRYPOINT ["/bin/sh","-c","nvidia-smi"]'),
        ("job.yaml", 'test: ["CMD", "nvidia-smi"]'),
        ("job.yaml", "command: [\n  srun, nvidia-smi]"),
        ("job.yaml", "args: ['nvidia-smi; sleep 1']"),
        ("job.yaml", 'script: [\n  "make",\n  "nvidia-smi"\n]'),
        ("job.yaml", 'command: ["sh", "-c", "srun -w a,b nvidia-smi"]'),
        ("job.yaml", "run: nvidia-smi{{ if .Values.list }} -L{{ end }}"),
        ("job.yaml", "entrypoint: nvidia-smi"),
        ("job.yaml", "run: |\n  cd C:\\build\\\n  nvcc.exe main.cpp"),
        ("job.yaml", '- shell: "nvidia-smi -rgc"'),
        ("job.yaml", "script: [nvidia-smi]"),
        ("job.yaml", "- run: ${{ env.CUDA }}/bin/nvcc -V"),
        ("job.yaml", "- run: /opt/{{ .Values.toolkit }}/bin/nvcc"),
    ],
)
def test_commands_in_images_and_jobs(filename, line):
    assert len(assert_reports(f"{line}\n", "only where CUDA is installed", filename=filename)) == 1


@pytest.mark.parametrize(
    ("filename", "line"),
    [
        ("job.yaml", "nsys: false\nflags:\n  - nvcc: [-O3]\nsteps:\n  - name: Run nvidia-smi"),
        ("job.yaml", 'args: ["--output", "/results/nsys"]'),
        ("job.yaml", "- displayName: Run nvidia-smi"),
        ("Dockerfile", "WORKDIR /opt/nsys"),
        ("job.yaml", "description: needs a) gcc and b) nvcc"),
        ("Dockerfile", "RUN [ -d /opt/nsys ] || mkdir /opt/nsys"),
    ],
)
def test_near_misses_in_images_and_jobs(filename, line):
    assert_unchanged(f"{line}\n", filename=filename)


@pytest.mark.parametrize("call", ["nvidia-smi", "'ncu'", "$ROOT/bin/nvcc", "nvprof python a.py"])
@pytest.mark.parametrize(
    ("filename", "line"),
    [
        ("run.sh", "our_own_wrapper --unknown value @"),
        ("run.sh", "/usr/bin/docker compose run --security-opt a=b $OPTIONS app @"),
        ("run.sh", 'ansible nodes -ba "@" -vv'),
        ("run.sh", "run-with @"),
        ("run.sh", "ssh $to @"),
        ("run.sh", "srun -A cp @"),
        ("run.sh", 'printf -v CMD "time @"'),
        ("run.sh", 'if a; then\n  echo "srun @"\nfi 2>&1 | tee job.sh'),
        ("run.sh", 'for a in b; do echo "srun @"; done 1>>job.sh'),
        ("run.sh", 'exec >job.sh\necho "srun @"'),
        ("run.sh", 'echo "srun @" >&3'),
        ("run.sh", "case $1 in\n  ls ) @ ;;\nesac"),
        ("run.sh", 'cat <<< "@" | ssh node'),
        ("run.sh", '{\n  echo "srun @"\n} > job.sh'),
        ("run.sh", 'echo "srun @; exit" &> job.sh'),
        ("run.sh", "echo a b $(\n  @ )"),
        ("job.yaml", '- { name: gpu, cmd: "@" }'),
        ("job.yaml", 'run: "set -e\\n\\t@"'),
        ("run.sh", "A=$(cat $(pwd)/a) B=`echo a b` @"),
        ("run.sh", 'echo "cards: $(@)"'),
        ("run.sh", "echo a b && @"),
        ("run.sh", 'echo "time @" >> job.sh'),
        ("run.sh", 'echo "time @" | ssh node'),
        ("run.sh", 'printf "%s" \\\n  "@" \\\n  exit > job.sh'),
        ("run.sh", "CC=$(echo ccache @)"),
        ("Dockerfile", 'CMD ["sh", "-c", "cd a && FLAGS=\'-O3\' @"]'),
        ("job.yaml", 'before_script: ["make", "@"]'),
        ("job.yaml", "ansible.builtin.command: srun --gres=gpu:{{ n }} @"),
        ("job.yaml", "run: ${{ matrix.tool || @ }}"),
    ],
)
def test_a_call_is_seen_behind_any_launcher(filename, line, call):
    source = line.replace("@", call) + "\n"
    assert len(assert_reports(source, "only where CUDA is installed", filename=filename)) == 1


@pytest.mark.parametrize("name", TOOLS)
def test_every_program_in_the_table_is_found(name):
    assert_reports(f"sudo {name} list\n", f"`{name}`", **SHELL)
    assert_reports(f'run(["{name}", "list"])\n', f"`{name}`", rule="cuda-tool")


@pytest.mark.parametrize(("rule", "use"), [("cuda-tool", 'run(["nvidia-smi"])'), ("cuda-only-import", "import pynvml")])
def test_rocm_passes_a_test_for_cuda_unless_it_is_told_apart(rule, use):
    source = f"import torch\nif torch.cuda.is_available():\n    {use}\n"
    assert_unchanged(source, rule=rule, target="musa")
    assert_reports(source, "CUDA", rule=rule, target="rocm")
    for test in ("args.nvidia_smi", "not args.procmon", "torch.version.cuda is None", "torch.version.hip"):
        assert_reports(source.replace("():", f"() and {test}:"), "CUDA", rule=rule, target="rocm")
    for test in ("torch.version.cuda", "not torch.version.hip", "IS_NVIDIA", "not ROCM_HOME", '"NVIDIA" in name'):
        assert_unchanged(source.replace("():", f"() and {test}:"), rule=rule, target="rocm")
    assert_unchanged(source.replace("torch.cuda.is_available()", 'kind == "xpu"'), rule=rule, target="rocm")
    assert_unchanged(source.replace("\nif", "\nassert torch.version.hip is None\nif"), rule=rule, target="rocm")
    exits = "\nOTHER = torch.version.cuda is None\nif OTHER:\n    raise SystemExit\nif"
    assert_unchanged(source.replace("\nif", exits), rule=rule, target="rocm")


def test_a_function_that_prints_a_program_returns_it():
    assert_reports('compiler() { echo "$ROOT/bin/nvcc"; }\n', "mcc", **SHELL)


def test_rocm_reads_some_of_the_variables():
    assert_unchanged("CUDA_VISIBLE_DEVICES=0 NCCL_DEBUG=INFO python a.py\n", target="rocm", **SHELL)
    assert_reports("TORCH_CUDA_ARCH_LIST=8.0 pip install .\n", "PYTORCH_ROCM_ARCH", target="rocm", **SHELL)
