-- Runs one call on the GPU and on the CPU, having checked which way the GPU will take it.
local assert = require "luassert"
local ms = require "moonstride"
local support = require "spec.support"

local paths = {}

-- Of a large operand: more tiles than run at once, in several groups. The emulator runs fewer.
paths.BYTES = support.emulated and 3 * 2 ^ 20 or 56 * 2 ^ 20
-- The emulator's, or those of the cards that the specs' shapes suit.
paths.PROCESSORS = support.emulated and 4 or 132
-- More chains than it takes for tiles to be relayed.
paths.MANY_CHAINS = support.emulated and 9 or 400

local GUARD_BYTES = 256

-- Affine maps with an odd gain in the high half and a bias in the low. They do not commute, and
-- no element's effect ever fades.
local function affine(bits)
  local text = [[function(p, q)
    local gain = q >> HALF | 1
    return ((p >> HALF | 1) * gain & MASK) << HALF | (p * gain + q) & MASK
  end]]
  return ms.fn((text:gsub("%u+", { HALF = ("%d"):format(bits / 2),
    MASK = ("%d"):format(2 ^ (bits / 2) - 1) })))
end

-- The same for each part of a vector.
function paths.operator_by_parts(T)
  return ms.fn([[function(p, q)
    local r = T(p)
    for i = 1, #r do r[i] = compose(p[i], q[i]) end
    return r
  end]], { T = T, compose = affine(T.element.size * 8) })
end

-- A vector's first part is kept mixed with its last, so that elements must be taken whole.
function paths.operator(T)
  if T.kind ~= "vector" then return affine(T.size * 8) end
  if T.length == 1 then return paths.operator_by_parts(T) end
  return ms.fn([[function(p, q)
    local r = T(p)
    for i = 2, #r do r[i] = compose(p[i], q[i]) end
    r[1] = compose(p[1] ~ p[#p], q[1] ~ q[#q]) ~ r[#r]
    return r
  end]], { T = T, compose = affine(T.element.size * 8) })
end

-- How many rows of `columns` elements make a large operand; never a round number.
function paths.rows(T, columns)
  return math.floor(paths.BYTES / T.size / (columns or 1) / 2) * 2 + 1
end

local noise

local function noise_bytes(first, count)
  noise = noise or ms.random(2.5 * paths.BYTES + 2 ^ 22, ms.u8, { device = "cpu", seed = 11 })
  return noise:slice(1, first, first + count - 1)
end

-- Makes one device's arrays, and remembers the storage of those that are written.
local Maker = {}
Maker.__index = Maker

-- A view of random bytes. `layout.strides` (by default, dense) and `layout.skip` are in elements.
function Maker:view(T, shape, layout)
  local strides, dense, last = {}, 1, 0
  for axis = #shape, 1, -1 do
    strides[axis] = (layout and layout.strides and layout.strides[axis] or dense) * T.size
    last, dense = last + (shape[axis] - 1) * strides[axis], dense * shape[axis]
  end
  local guard = GUARD_BYTES * T.size
  local offset = guard + (layout and layout.skip or 0) * T.size
  local source = noise_bytes(1 + 1009 * #self.storages, offset + last + T.size + guard)
  local storage = source:clone { device = self.device }
  self.storages[#self.storages + 1] = storage
  return storage:view(T):strided { shape = shape, strides = strides, offset = offset }
end

-- The same, for writing: every byte of its storage is compared, the guards around it too.
function Maker:out(T, shape, layout)
  local view = self:view(T, shape, layout)
  self.written = self.storages[#self.storages]
  return view
end

-- Flags that are true about once in `rarity` places.
function Maker:flags(length, rarity)
  local draws = ms.random(length, ms.u32, { device = "cpu", seed = 5 })
  return ms.map(function(draw) return draw % rarity == 0 end, draws):to(self.device)
end

local function guards(storage)
  return storage:slice(1, 1, GUARD_BYTES):tobytes() .. storage:slice(1, -GUARD_BYTES, -1):tobytes()
end

local function check_plan(plan, case)
  local architecture = tonumber(plan:match("sm_(%d+)"))
  local bulk = architecture >= 90 and case.bulk
  local holding = architecture >= 90 and architecture < 120 and case.holding
  for _, patterns in ipairs { case.plan or {}, bulk or {}, holding or {} } do
    for _, pattern in ipairs(patterns) do
      -- A pattern's ".*" stays within one line.
      assert(plan:find((pattern:gsub("%.%*", "[^\n]*"))), ("no %q in:\n%s"):format(pattern, plan))
    end
  end
end

-- The bytes of each result.
local function outcome(device, case)
  local maker = setmetatable({ device = device, storages = {} }, Maker)
  local verb, f, x, options = case.call(maker)
  if device ~= "cpu" then check_plan(ms.explain(verb, f, x, options).plan, case) end
  local before = maker.written and guards(maker.written)
  local results = { verb(f, x, options) }
  if maker.written then
    assert(before == guards(maker.written), "bytes outside out were written on " .. device)
    results[1] = maker.written
  end
  for position, array in ipairs(results) do results[position] = array:tobytes() end
  for _, storage in ipairs(maker.storages) do storage:free() end
  return results
end

-- `case.call(maker)` gives a verb and its arguments. `case.plan` lists patterns that its plan must
-- match. `case.bulk` has more for cards with a bulk copy engine, and `case.holding` for those that
-- hold tiles in registers.
function paths.check(case)
  local actual, expected = outcome(ms.device(), case), outcome("cpu", case)
  assert.equal(#expected, #actual)
  for position, bytes in ipairs(expected) do
    assert(bytes == actual[position], ("the devices disagree on result %d"):format(position))
  end
  collectgarbage()
end

-- `options.from` and `options.to` are layouts for Maker:view; the rest are the verb's.
local function call_of(verb, axis, T, shape, out_shape, options)
  return function(maker)
    local given = { axis = axis, type = T, check = false }
    for name, value in pairs(options or {}) do given[name] = value end
    local from, to = given.from, given.to
    given.from, given.to, given.out = nil, nil, maker:out(T, out_shape, to)
    return verb, paths.operator(T), from == "out" and given.out or maker:view(T, shape, from), given
  end
end

function paths.scan(T, shape, options) return call_of(ms.scan, 1, T, shape, shape, options) end

-- Along the second of two or three axes.
function paths.reduce(T, shape, options)
  return call_of(ms.reduce, 2, T, shape, { shape[1], shape[3] }, options)
end

-- Gives a function that declares one case through busted's `it`, or `pending` without a GPU.
function paths.declarer(it, pending)
  return function(name, case)
    if ms.device() == "cpu" then return pending(name .. " (needs a GPU)") end
    it(name, function() paths.check(case) end)
  end
end

-- The same, for cases given as a name, patterns and a call, whose plans must also match `common`.
-- `field` says which of a case's lists the patterns are; by default, "plan".
function paths.declarer_of(common, it, pending, field)
  local declare = paths.declarer(it, pending)
  return function(name, patterns, call)
    table.insert(patterns, common)
    declare(name, { [field or "plan"] = patterns, call = call })
  end
end

return paths
