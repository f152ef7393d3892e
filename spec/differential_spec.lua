-- Varies by: device
-- The compiler against Lua itself, on random functions (spec/differential/). MOONSTRIDE_TRIALS sets
-- how many, and MOONSTRIDE_SEED which; processes with different seeds share out a long run.
local ms = require "moonstride"
local support = require "spec.support"

local on_lua54 = support.lua54 and it or pending
local seed = tonumber(os.getenv("MOONSTRIDE_SEED")) or 1
local on_cpu = ms.device() == "cpu"
local long = os.getenv("MOONSTRIDE_LONG") and (on_cpu and 20000 or 2000)
local count = tonumber(os.getenv("MOONSTRIDE_TRIALS")) or long or (on_cpu and 200 or 50)

describe("random functions", function()
  for _, style in ipairs { "long", "terse" } do
    on_lua54(("give what Lua gives (%s, seed %d)"):format(style, seed), function()
      local totals = require("spec.differential.trials").run(style, seed, count)
      if count >= 1000 then
        print(("\n%d functions (%d more refused), %d results, %d faults"):format(
          totals.functions, totals.refused, totals.results, totals.faults))
      end
      -- A grammar that mostly made refusals or faults would prove little.
      assert.is_true(totals.refused <= 5 + count / 5)
      assert.is_true(totals.results >= 10 * count)
    end)
  end

  local has_nvrtc = on_cpu and ms.explain(ms.map, "a", ms.zeros(1)).cubin ~= nil
  local with_nvrtc = (has_nvrtc or not on_cpu) and on_lua54 or pending

  with_nvrtc("compile for a GPU", function()
    local trials = require "spec.differential.trials"
    trials.run("long", seed + 1000, on_cpu and 25 or 5, function(fn, arrays)
      assert.matches("^\127ELF", ms.explain(ms.map, fn, arrays).cubin)
    end)
  end)
end)
