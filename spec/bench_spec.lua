-- Varies by: nothing
local json = require "dkjson"
local support = require "spec.support"
local Worker = require "bench.worker"
local report = require "bench.report"
local results = require "bench.results"

local function bench(...)
  return support.run { support.root .. "/bench/run", ... }
end

local function count(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

describe("bench/run", function()
  local folder, run, record

  lazy_setup(function()
    folder = support.tempdir() .. "/it's new"
    run = bench("--device", "cpu", "--shrink", "256", "--rows", "19,1-1,costs", "--output", folder)
    assert(run.status == 0, run.stdout .. run.stderr)
    record = json.decode(support.read_file(folder .. "/cpu.json"))
  end)

  it("records the same job for moonstride and the C loop", function()
    assert.same({ 1, 19 }, { record.rows[1].number, record.rows[2].number, record.rows[3] })
    for i, arrays in ipairs { 2, 3 } do
      for _, id in ipairs { "moonstride", "one-thread", "loop" } do
        local entry = record.rows[i].entries[id]
        assert.equal(arrays * 4 * 2 ^ 26 / 256, entry.bytes)
        assert.is_true(entry.seconds > 0)
      end
      assert.is_number(record.rows[i].entries.moonstride.scratch_bytes)
    end
    assert.same({}, results.failures(record))
  end)

  it("records the costs of a call", function()
    assert.equal(6, #record.costs)
    for _, cost in ipairs(record.costs) do assert.is_true(cost.entries.moonstride.value > 0) end
  end)

  it("prints the table that it saves, and its progress apart", function()
    assert.equal(support.read_file(folder .. "/cpu.md"), run.stdout)
    assert.matches("\n| 19 +| h = ", run.stdout)
    assert.matches("C loop +row 19", run.stderr)
  end)

  it("draws each row's bars", function()
    local svg = support.read_file(folder .. "/cpu.svg")
    assert.matches("^<svg xmlns=.*</svg>\n$", svg)
    assert.matches(">sum, 2^26<", svg, 1, true)
    for _, class in ipairs { "moonstride", "one%-thread", "peer" } do
      assert.equal(3, count(svg, '<rect class="' .. class .. '"')) -- one is in the legend
    end
  end)

  it("reports again from the JSON", function()
    local other = support.tempdir()
    assert.equal(run.stdout, bench("--report", folder .. "/cpu.json", "--output", other).stdout)
    assert.equal(support.read_file(folder .. "/cpu.svg"), support.read_file(other .. "/cpu.svg"))
  end)

  it("refuses a bad option by name", function()
    local mistakes = { { "--rows", "26" }, { "--shrink", "3" }, { "--peers", "cub" } }
    for _, mistake in ipairs(mistakes) do
      local refused = bench("--device", "cpu", "--output", folder, mistake[1], mistake[2])
      assert.equal(2, refused.status)
      assert.matches(mistake[1], refused.stderr, 1, true)
      assert.matches("'" .. mistake[2] .. "'", refused.stderr, 1, true)
    end
  end)
end)

describe("a benchmark worker", function()
  local SCRIPT = [[
    echo '{"version": "1"}'
    while read -r request; do
      case $request in
        crash) echo "out of luck" >&2; exit 3 ;;
        hang) sleep 600 ;;
        *) echo "a library's chatter"; echo '{"value": 7}' ;;
      esac
    done]]

  local function outcome_of(request)
    local worker = Worker.new({ "sh", "-c", SCRIPT }, support.tempdir() .. "/worker", 2)
    worker:send(request)
    local failure = worker:receive()
    worker:send("next")
    assert.same({ value = 7 }, worker:receive())
    worker:stop()
    return failure.error
  end

  it("that crashes is quoted and replaced", function()
    assert.equal("ended with status 3\nout of luck", outcome_of("crash"))
  end)

  it("that hangs is ended and replaced", function()
    assert.matches("gave no answer in 2 s", outcome_of("hang"))
  end)
end)

describe("the benchmark's verdict", function()
  local function at(percent) return { bytes = percent, seconds = 1 } end

  local function record_of(ours, cub)
    local record = results.new({ device = "cuda", shrink = 1, rows = { 1 } }, "a card")
    record.contestants = { { id = "moonstride", name = "moonstride", ours = true },
      { id = "jax", name = "JAX" }, { id = "cub", name = "CUB" } }
    record.copy.entries = { moonstride = at(50), cub = at(100) }
    record.rows[1].target = 89
    record.rows[1].entries = { moonstride = ours, jax = at(30), cub = cub }
    return record
  end

  local function verdict(ours, peer)
    local record = record_of(at(ours), at(peer))
    local standing = results.standing(record, record.rows[1])
    return { standing.meets, standing.leads }
  end

  it("asks for the target, against the fastest copy", function()
    assert.same({ true, true }, verdict(89, 74))
    assert.same({ false, true }, verdict(88.9, 74))
  end)

  it("allows 3% behind a peer only if that is above 95% of a copy", function()
    assert.same({ true, true }, verdict(95, 97))
    assert.same({ true, false }, verdict(94, 97))
    assert.same({ true, false }, verdict(94, 95))
  end)

  it("shows a failure with its message, beside the other figures", function()
    local text = report.markdown(record_of({ error = "3 results are wrong" }, at(74)))
    assert.matches("| +failed | +30%.0 | +74%.0 | +89 | +NO | +NO |", text)
    assert.matches("moonstride failed on row 1:\n\n    3 results are wrong", text, 1, true)
  end)
end)
