-- Varies by: nothing
-- Tuned as: small_tiles=0,warps=32
-- The most warps that a setting may ask for must still give blocks that a card can launch.
local ms = require "moonstride"

local MOST_THREADS = 1024

describe("blocks that descend rows wider than themselves", function()
  for T, columns in pairs { [ms.u32] = 1057, [ms.u8] = 4401 } do
    it(("take strips of %s"):format(tostring(T)), function()
      local x = ms.zeros({ 132, 200, columns }, T, { device = "cpu" })
      local plan = ms.explain(ms.scan, "a + b", x, { axis = 2, type = T, architecture = 90 }).plan
      assert.truthy(plan:find "blocks descend", plan)
      assert.equal(MOST_THREADS, tonumber(plan:match "of (%d+) threads"), plan)
      assert.is_true(tonumber(plan:match "tiles of %d+ rows by (%d+)") < columns, plan)
    end)
  end
end)
