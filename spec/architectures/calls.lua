-- One call of each kind of kernel, for NVRTC to compile. Each architecture has a file of its own,
-- so that they run in parallel.
local assert = require "luassert"
local ms = require "moonstride"

local Affine = ms.struct { { "gain", ms.f32 }, { "bias", ms.f64 } }

-- Broadcast views would take other plans, so these are real arrays; nothing reads them.
local function zeros(shape, T)
  return ms.zeros(shape, T, { device = "cpu" })
end

local function flags(count)
  return zeros(count, ms.bool)
end

local CALLS = {
  ["a long sum of halves"] = function()
    return ms.scan, "a + b", zeros(2 ^ 21, ms.f16), { type = ms.f16 }
  end,
  ["a scan of a small array"] = function()
    return ms.scan, ms.ops.affine, zeros({ 3, 5000 }, Affine), { axis = 2, heads = flags(5000) }
  end,
  ["matrix products that are held and swizzled"] = function()
    return ms.scan, ms.ops.matmul, zeros(2 ^ 21, ms.vector(ms.f32, 4, 4)), {}
  end,
  ["a sum long enough to hold its tiles in registers"] = function()
    return ms.scan, "a + b", zeros(2 ^ 24, ms.f64), {}
  end,
  ["a sum of many bytes at once"] = function()
    return ms.scan, ms.ops.add, zeros(500000, ms.vector(ms.u8, 35)), {}
  end,
  ["a fused, segmented scan of a stepped view"] = function()
    return ms.scan, ms.ops.affine, { zeros(2 ^ 22, ms.bf16):slice(1, 1, -1, 2), ms.index(1) }, {
      before = ms.fn("Affine(a, 100 // b)", { Affine = Affine }),
      after = "a.bias",
      keys = zeros(2 ^ 21, ms.i32),
      heads = flags(2 ^ 21),
      exclusive = true,
      reverse = true,
      final = true,
    }
  end,
  ["matrix products down the columns"] = function()
    return ms.scan, ms.ops.matmul, zeros({ 4000, 40 }, ms.vector(ms.f32, 3, 3)), { axis = 1 }
  end,
  ["a scan down elements of an odd size"] = function()
    return ms.scan, ms.ops.add, zeros({ 2000, 131 }, ms.vector(ms.u8, 7)), { axis = 1 }
  end,
  ["a choice between elements in words, down strips"] = function()
    return ms.scan, "b[1] > 0 and b or a", zeros({ 2000, 1001 }, ms.vector(ms.u8, 7)), { axis = 1 }
  end,
  ["a choice between the largest elements that panels take"] = function()
    return ms.scan, "b[1] > 0 and b or a", zeros(200000, ms.vector(ms.u8, 127)), {}
  end,
  ["a maximum down enough rows of bytes for a pipeline"] = function()
    return ms.scan, ms.ops.max, zeros({ 2 ^ 18, 1001 }, ms.u8), { axis = 1 }
  end,
  ["a scan down whole strips of bytes"] = function()
    return ms.scan, "a ~ b", zeros({ 100, 170001 }, ms.u8), { axis = 1, type = ms.u8 }
  end,
  ["a scan down a few rows"] = function()
    return ms.scan, "a * b", zeros({ 4, 5000 }, ms.c128), { axis = 1, init = 1 }
  end,
  ["a scan of the widest element"] = function()
    return ms.scan, ms.ops.add, zeros(2000, ms.vector(ms.f64, 128)), {}
  end,
  ["a reduction over two axes"] = function()
    return ms.reduce, ms.ops.logaddexp, zeros({ 900, 7, 300 }, ms.f32), { axis = { 3, 1 } }
  end,
  ["a reduction of many sequences side by side"] = function()
    return ms.reduce, ms.ops.add, zeros({ 600, 30, 1001 }, ms.i8), { axis = 2 }
  end,
  ["a reduction down enough rows for tall tiles"] = function()
    return ms.reduce, ms.ops.max, zeros({ 40000, 2503 }, ms.u8), { axis = 1 }
  end,
  ["a reduction of a few wide rows of an odd size"] = function()
    return ms.reduce, "b[1] > 0 and b or a", zeros({ 3, 9001 }, ms.vector(ms.u8, 7)), { axis = 1 }
  end,
  ["a reduction of a few wide rows of signed bytes"] = function()
    return ms.reduce, ms.ops.max, zeros({ 3, 7, 30001 }, ms.i8), { axis = 2 }
  end,
  ["a reduction of short rows"] = function()
    return ms.reduce, math.max, zeros({ 900, 200 }, ms.i16), { axis = 2 }
  end,
  ["a scan of short sequences"] = function()
    return ms.scan, "a + b", zeros({ 900, 7, 6 }, ms.f16), { axis = 2, reverse = true }
  end,
  ["a count of flags in odd rows"] = function()
    return ms.reduce, ms.ops.add, flags { 900, 301 }, { axis = 2 }
  end,
  ["a reduction by key"] = function()
    return ms.reduce, math.max, zeros(100000, ms.u8), { keys = zeros(100000, Affine) }
  end,
  ["a map with a lookup and two results"] = function()
    local lookup = zeros(256, ms.f32)
    local x = zeros({ 300, 300 }, ms.u8)
    return ms.map, function(a, b) return lookup[a + 1], b > 0 end, { x, x:transpose() }, {}
  end,
  ["a filter"] = function()
    return ms.filter, "a.gain > 0", { zeros(100000, Affine), ms.index(1) }, {}
  end,
}

-- Whether there is an NVRTC. If so, it must have made a cubin for the architecture.
local function compiles(name, architecture)
  local verb, f, x, options = CALLS[name]()
  options.architecture = architecture
  local cubin = ms.explain(verb, f, x, options).cubin
  if not cubin then return false end
  assert.equal("\127ELF", cubin:sub(1, 4))
  assert.truthy(cubin:find("sm_" .. architecture, 1, true))
  assert.falsy(cubin:find("__cuda_syscall", 1, true)) -- for which the driver would reserve memory
  assert.falsy(cubin:find("-O 0", 1, true)) -- the audit's last resort, in ptxas's note of options
  return true
end

return { all = CALLS, compiles = compiles }
