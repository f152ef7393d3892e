-- Varies by: nothing
-- Far past each limit, the refusal still needs little memory or time, and states the limit.
local support = require "spec.support"

local function refusal(script)
  local result = support.run {
    "prlimit", "--as=1000000000", "--cpu=30", support.program, "--device", "cpu", "-e", script,
  }
  assert.equal(1, result.status, result.stderr)
  return result.stderr:sub(1, 2000)
end

local function header(text)
  return ([[
    local path, text = os.tmpname(), %s
    local file = io.open(path, "wb")
    file:write("\x93NUMPY\2\0", ("<s4"):pack(text))
    file:close()
    local _, problem = pcall(ms.load, path)
    os.remove(path)
    error(problem)
  ]]):format(text)
end

local function described(descr, shape)
  return header(([["{'descr': " .. %s .. ", 'fortran_order': False, 'shape': (" .. %s .. ")}"]])
    :format(descr, shape))
end

local function mapped(text) return ("ms.map(%s, ms.zeros(1))"):format(text) end

local CASES = {
  { "rank", "16", "local shape = {} for i = 1, 1e6 do shape[i] = 1 end ms.zeros(shape)" },
  { "a list that holds itself", "16", "local list = {} list[1] = list ms.array(list)" },
  { "elements", "2^48", "ms.zeros { 1 << 40, 1 << 40 }" },
  { "a range", "2^48", "ms.range(math.mininteger, math.maxinteger)" },
  { "a vector's size", "1024", "ms.vector(ms.f64, 1 << 30, 1 << 30, 1 << 30)" },
  { "a struct's size", "1024",
    "local fields = {} for i = 1, 3e4 do fields[i] = { 'f' .. i, ms.u8 } end ms.struct(fields)" },
  { "types within types", "16", "local T = ms.u8 while true do T = ms.struct { { 'x', T } } end" },
  { "inputs", "16",
    "local list, x = {}, ms.zeros(1) for i = 1, 1e5 do list[i] = x end ms.map('a', list)" },
  { "a function's text", "4194304", mapped [["a" .. (" "):rep(2e7)]] },
  { "nested brackets", "200", mapped [[("("):rep(1e6) .. "a" .. (")"):rep(1e6)]] },
  { "a chain of operations", "1000", mapped [["a" .. ("+a"):rep(1e5)]] },
  { "calls that double", "200000", [[
    local f = ms.fn "a + 1"
    for _ = 1, 30 do f = ms.fn("g(g(a))", { g = f }) end
  ]] .. mapped "f" },
  { "captured values", "1048576", [[
    local list = {}
    for i = 1, 3e6 do list[i] = 0.5 end
  ]] .. mapped "function(a) return list[math.floor(a)] end" },
  { "a file's header", "1048576", header "(' '):rep(1e7)" },
  { "a file's nested records", "16",
    described([[("[('a', "):rep(1e5) .. "'u1'" .. (")]"):rep(1e5)]], '""') },
  { "a file's rank", "16", described([["'u1'"]], "('1,'):rep(1e5)") },
  { "a file's promise of data", "truncated", described([["'<f8'"]], "(1 << 47) .. ','") },
}

describe("with 1 GB of addresses, the program refuses", function()
  for _, case in ipairs(CASES) do
    it(case[1], function()
      local message = refusal(case[3]):gsub("(%d),(%d)", "%1%2")
      assert.truthy(message:find(case[2], 1, true), message)
    end)
  end
end)

describe("below the limits, Lua's work is in proportion to", function()
  local compiler = require "moonstride.compiler"
  local ms = require "moonstride"

  -- Counts instructions, which unlike seconds are the same on every run.
  local function work_of(job, size)
    local hundreds = 0
    local counted = coroutine.create(job)
    if not support.lua54 then pending("LuaJIT's compiled code calls no hook") end
    debug.sethook(counted, function() hundreds = hundreds + 1 end, "", 100)
    assert(coroutine.resume(counted, size))
    return hundreds
  end

  local function compile(body, names)
    local unit = compiler.unit()
    unit:add(ms.fn("function(a) " .. body .. " end", names), { ms.f64 }, { role = "function" })
    unit:finish("")
  end

  local function repeated(pattern, count)
    local pieces = {}
    for number = 1, count do pieces[number] = pattern:gsub("#", number) end
    return table.concat(pieces, " ")
  end

  for name, job in pairs {
    ["a function's statements"] = function(size)
      compile(repeated("a = a * 0.5 + #", size) .. " return a")
    end,
    ["a function's blocks"] = function(size)
      compile(repeated("do local b = a + # if b > 2 then a = b end end", size) .. " return a")
    end,
    ["an expression's terms"] = function(size) compile("return a " .. repeated("+ a", size)) end,
    ["a function's callees"] = function(size)
      local names = {}
      for number = 1, size do names["f" .. number] = ms.fn("a + " .. number) end
      compile(repeated("a = f#(a)", size) .. " return a", names)
    end,
    ["a function's captured numbers"] = function(size)
      local names = {}
      for number = 1, size do names["k" .. number] = number + 0.5 end
      compile(repeated("a = a + k#", size) .. " return a", names)
    end,
    ["a struct's fields"] = function(size)
      local fields = {}
      for number = 1, size do fields[number] = { "f" .. number, ms.u8 } end
      ms.zeros(2, ms.struct(fields)):totable()
    end,
  } do
    it(name, function()
      local small, large = work_of(job, 90), work_of(job, 900)
      assert.is_true(large > small and large <= 13 * small, small .. " grew to " .. large)
    end)
  end
end)

describe("a scan of many columns on the CPU", function()
  it("fits the stack that hosts are asked for", function()
    local result = support.run {
      "prlimit", "--stack=1048576:", support.program, "--device", "cpu", "-e", [[
        for _, T in ipairs { ms.u8, ms.f32, ms.f64 } do
          local x = ms.full({ 20, 200000 }, 1, T)
          for _, keys in ipairs { false, ms.zeros({ 20, 1 }, ms.i64) } do
            local y = ms.scan(ms.ops.add, x, { axis = 1, type = T, keys = keys or nil })
            io.write(("%d "):format(y[20][200000]))
          end
        end]],
    }
    assert.same({ status = 0, stdout = ("20 "):rep(6), stderr = "" }, result)
  end)
end)
