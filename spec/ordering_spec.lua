-- Varies by: device
-- A GPU may start a kernel early, and each must then wait for the one before.
local ms = require "moonstride"
local support = require "spec.support"

local u32 = ms.u32

describe("the machine code of a kernel", function()
  local with_nvdisasm = support.can_disassemble and it or pending
  local TOUCHES_MEMORY = { "LDG", "STG", "ATOMG", "REDG", "UBLK", "CCTL", " LD%.", " ST%." }

  local function zeros(shape, T, order)
    return ms.zeros(shape, T or u32, { device = "cpu", order = order })
  end
  local function scan(shape, axis)
    return function() return ms.scan, "a + b", zeros(shape), { axis = axis } end
  end

  for method, call in pairs {
    ["one pass through shared memory"] = scan({ 2 ^ 22 }, 1),
    ["threads across the columns"] = scan({ 2 ^ 16, 100 }, 1),
    ["tiles of whole sequences"] = scan({ 2 ^ 16, 5 }, 2),
    ["small arrays"] = scan({ 2 ^ 12 }, 1),
    ["walks whole sequences"] = scan({ 4, 2 ^ 16 }, 1),
    ["through registers"] = function() return ms.map, "a + 1", zeros(99), {} end,
    [": through shared memory"] = function()
      return ms.map, "a", zeros(2 ^ 16, ms.vector(u32, 9)), {}
    end,
    transposing = function()
      return ms.map, "a + b", { zeros { 999, 999 }, zeros({ 999, 999 }, u32, "F") }, {}
    end,
  } do
    with_nvdisasm(("waits before it touches memory: %s"):format(method), function()
      local verb, f, x, options = call()
      options.architecture = 90
      local explanation = ms.explain(verb, f, x, options)
      assert.matches(method, explanation.plan)
      local before = assert(support.disassemble(explanation.cubin):match "^(.-)ACQBULK")
      for _, instruction in ipairs(TOUCHES_MEMORY) do assert.is_nil(before:match(instruction)) end
    end)
  end
end)

describe("calls that are queued without waiting", function()
  local ROUNDS = support.emulated and 3 or 200

  -- Each call first reads what the one before wrote last.
  local function stir(device)
    local x = ms.random({ 512, 257 }, u32, { device = device, seed = 4 })
    local y = x:clone()
    for _ = 1, ROUNDS do
      ms.map("ms.u32(a * 5 + 1)", x:flip(1), { out = y })
      ms.cumsum(y:reshape({ -1 }):flip(1), { type = u32, out = x:reshape { -1 } })
      ms.cumsum(x, { axis = 1, type = u32, reverse = true, out = x })
    end
    return x:tobytes()
  end

  local with_gpu = ms.device() == "cpu" and pending or it

  with_gpu("each see the results of the one before", function()
    assert.is_true(stir "cpu" == stir(ms.device()))
  end)
end)
