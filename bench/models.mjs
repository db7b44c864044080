// Stand-ins for the hosted model services. They play a script in either wire format, and refuse what the real ones do.
import { createHash } from 'node:crypto';
import http from 'node:http';
import { text as readText } from 'node:stream/consumers';

export const KEY = 'sk-test-0123456789abcdef';
const NAME = /^[a-zA-Z0-9_-]{1,64}$/;
const MAGIC = { 'image/png': '\x89PNG', 'image/jpeg': '\xff\xd8\xff', 'image/webp': 'RIFF' };

class Refusal extends Error {}
function demand(condition, message) {
  if (!condition) throw new Refusal(message);
}
const only = (object, fields) => Object.keys(object).forEach(field => demand(fields.includes(field), `${field}: extra inputs are not permitted`));
const isObject = value => value?.constructor === Object;
const blocks = content => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);
const pieces = text => text.match(/.{1,7}/gsu) ?? [];
const hash = value => createHash('sha256').update(JSON.stringify(value)).digest('hex');
const unmarked = block => ({ ...block, cache_control: undefined });
const sizeOf = part => Math.ceil(JSON.stringify(part, (_, value) => (/^(data:image\/|iVBOR|\/9j\/)/.test(value?.slice?.(0, 11)) ? ' '.repeat(5000) : value)).length / 4);

function checkImage(type, base64) {
  const bytes = Buffer.from(base64, 'base64');
  demand(bytes.toString('latin1', 0, 4).startsWith(MAGIC[type]), 'the image does not match its media type');
  demand(base64.length <= 5 << 20, 'the image exceeds 5 MB');
  demand(type !== 'image/png' || Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) <= 8000, 'the image exceeds 8000 pixels');
}

function checkTools(tools) {
  demand(new Set(tools.map(tool => tool.name)).size === tools.length, 'tool names must be unique');
  for (const { name, schema } of tools) {
    demand(NAME.test(name), 'a tool has an invalid name');
    demand(schema.type === 'object' && !(schema.oneOf ?? schema.anyOf ?? schema.allOf), `${name}: the schema must be a plain object`);
  }
}

/** Each `read` checks a request and gives it in one shape: `parts` are what the cache sees, and `marks` where it stores. */
const anthropic = {
  path: '/v1/messages',
  env: url => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY }),
  key: headers => headers['x-api-key'],
  error: (type, message) => ({ type: 'error', error: { type, message } }),

  read(body, headers) {
    demand(headers['anthropic-version'] === '2023-06-01', 'anthropic-version: header is required');
    only(body, ['model', 'max_tokens', 'messages', 'system', 'tools', 'tool_choice', 'stream', 'temperature', 'thinking']);
    demand(Number.isInteger(body.max_tokens), 'max_tokens: field required');
    body.tools.forEach(tool => only(tool, ['name', 'description', 'input_schema', 'cache_control']));
    checkTools(body.tools.map(({ name, input_schema }) => ({ name, schema: input_schema })));
    const seen = { system: blocks(body.system).map(block => block.text).join(), tools: body.tools.map(tool => tool.name), said: [], results: [], images: 0 };
    const parts = [body.tools, ...blocks(body.system)];
    const ids = new Set();
    let open = [];
    const checkContent = block => {
      if (block.type === 'text') return demand(block.text.trim(), 'text content blocks must contain non-whitespace text');
      demand(block.type === 'image', `unknown block ${block.type}`);
      checkImage(block.source.media_type, block.source.data);
      seen.images++;
    };
    demand(body.messages.length % 2 === 1, 'the conversation must end with a user message');
    body.messages.forEach(({ role, content }, index) => {
      demand(role === ['user', 'assistant'][index % 2], 'roles must alternate between user and assistant');
      demand(content.length > 0, 'all messages must have non-empty content');
      for (const block of blocks(content)) {
        if (block.type === 'tool_result') {
          only(block, ['type', 'tool_use_id', 'content', 'is_error', 'cache_control']);
          demand(role === 'user' && open.includes(block.tool_use_id), 'unexpected tool_use_id in a tool_result block');
          open = open.filter(id => id !== block.tool_use_id);
          demand(!block.is_error || blocks(block.content).every(part => part.type === 'text'), 'all content must be text if is_error is true');
          blocks(block.content).forEach(checkContent);
          seen.results.push(blocks(block.content).map(part => part.text ?? '').join(''));
        } else if (block.type === 'tool_use') {
          demand(role === 'assistant' && NAME.test(block.id) && !ids.has(block.id), 'tool_use ids must be well formed and unique');
          demand(NAME.test(block.name) && isObject(block.input), 'tool_use.input: input should be a valid dictionary');
          ids.add(block.id);
          open.push(block.id);
        } else if (block.type === 'thinking') {
          demand(block.signature === hash([parts.map(unmarked), block.thinking]), 'the messages before a thinking block have changed');
          seen.thoughts = (seen.thoughts ?? 0) + 1;
        } else {
          demand(role === 'assistant' || open.length === 0, 'tool_result blocks must come first');
          checkContent(block);
          if (role === 'user') seen.said.push(block.text);
        }
        parts.push(block);
      }
      demand(role === 'assistant' || open.length === 0, 'tool_use ids were found without tool_result blocks immediately after');
    });
    const marks = parts.flatMap((part, index) => (part.cache_control ? [index] : []));
    demand(marks.length <= 4, 'a maximum of 4 blocks with cache_control may be provided');
    return { ...seen, parts: parts.map(unmarked), marks };
  },

  *frames({ text = '', thinking, calls, stop, streamError }, { parts, tokens, cached }) {
    const frame = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
    const usage = { input_tokens: 0, cache_read_input_tokens: cached, cache_creation_input_tokens: tokens - cached, output_tokens: 1 };
    yield frame('message_start', { message: { id: 'msg_1', type: 'message', role: 'assistant', content: [], stop_reason: null, usage } });
    yield frame('ping');
    const content = [
      thinking && [{ type: 'thinking', thinking: '', signature: '' }, [{ type: 'thinking_delta', thinking }, { type: 'signature_delta', signature: hash([parts, thinking]) }]],
      text && [{ type: 'text', text: '' }, pieces(text).map(text => ({ type: 'text_delta', text }))],
      ...calls.map(({ id, name, json }) => [{ type: 'tool_use', id, name, input: {} }, pieces(json).map(partial_json => ({ type: 'input_json_delta', partial_json }))]),
    ];
    for (const [index, [content_block, deltas]] of content.filter(Boolean).entries()) {
      yield frame('content_block_start', { index, content_block });
      for (const delta of deltas) yield frame('content_block_delta', { index, delta });
      yield frame('content_block_stop', { index });
    }
    if (streamError) return yield frame('error', { error: { type: 'overloaded_error', message: streamError } });
    const stop_reason = { length: 'max_tokens', refusal: 'refusal' }[stop] ?? (calls.length ? 'tool_use' : 'end_turn');
    yield frame('message_delta', { delta: { stop_reason }, usage: { output_tokens: 9 } }) + frame('message_stop');
  },
};

const openai = {
  path: '/v1/chat/completions',
  env: url => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY, ONEBROWSER_MODEL: 'scripted-medium' }),
  key: headers => headers.authorization?.replace('Bearer ', ''),
  error: (type, message) => ({ error: { message, type, param: null, code: null } }),

  read(body) {
    only(body, ['model', 'messages', 'tools', 'tool_choice', 'stream', 'stream_options', 'temperature', 'max_completion_tokens']);
    demand(body.model === 'scripted-medium', `the model ${body.model} does not exist`);
    checkTools(body.tools.map(tool => ({ name: tool.type === 'function' && tool.function.name, schema: tool.function.parameters })));
    const seen = { system: body.messages[0].content, tools: body.tools.map(tool => tool.function.name), said: [], results: [], images: 0 };
    let open = [];
    for (const message of body.messages) {
      if (message.role === 'tool') {
        only(message, ['role', 'content', 'tool_call_id']);
        demand(open.includes(message.tool_call_id), "messages with role 'tool' must answer a preceding message with 'tool_calls'");
        demand(typeof message.content === 'string', 'images are only allowed in messages with role user');
        open = open.filter(id => id !== message.tool_call_id);
        seen.results.push(message.content);
        continue;
      }
      demand(open.length === 0, "an assistant message with 'tool_calls' must be followed by tool messages for each id");
      only(message, message.role === 'assistant' ? ['role', 'content', 'tool_calls'] : ['role', 'content']);
      demand(message.tool_calls?.length !== 0, 'tool_calls: empty array');
      for (const { id, type, function: call } of message.tool_calls ?? []) {
        demand(type === 'function' && id && id.length <= 40 && !open.includes(id) && NAME.test(call.name), 'a tool call is malformed');
        // OpenAI takes any text here, but Ollama and llama.cpp do not.
        demand(/^\{.*\}$/s.test(call.arguments) && JSON.parse(call.arguments), 'invalid tool call arguments');
        open.push(id);
      }
      for (const part of message.role === 'user' ? blocks(message.content) : []) {
        if (part.type === 'text') {
          seen.said.push(part.text);
        } else {
          checkImage(.../^data:(.*?);base64,(.*)$/.exec(part.image_url.url).slice(1));
          seen.images++;
        }
      }
    }
    demand(open.length === 0, "an assistant message with 'tool_calls' must be followed by tool messages for each id");
    return { ...seen, parts: [body.tools, ...body.messages], marks: [1, body.messages.length] };
  },

  *frames({ text = '', calls, stop, streamError }, { body, tokens, cached }) {
    const frame = data => `data: ${JSON.stringify({ id: 'chatcmpl-1', object: 'chat.completion.chunk', ...data })}\n\n`;
    const delta = (delta, finish_reason = null) => frame({ choices: [{ index: 0, delta, finish_reason }] });
    yield delta({ role: 'assistant', content: '', refusal: null });
    for (const content of pieces(text)) yield delta({ content });
    if (stop === 'refusal') yield delta({ refusal: 'I cannot help with that.' });
    for (const [index, { id, name, json }] of calls.entries()) {
      yield delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] });
      for (const piece of pieces(json)) yield delta({ tool_calls: [{ index, function: { arguments: piece } }] });
    }
    if (streamError) return yield `data: ${JSON.stringify(openai.error('server_error', streamError))}\n\n`;
    const usage = { prompt_tokens: tokens, completion_tokens: 9, total_tokens: tokens + 9, prompt_tokens_details: { cached_tokens: cached } };
    const ending = delta({}, stop === 'length' ? stop : calls.length ? 'tool_calls' : 'stop');
    yield `${ending}${body.stream_options?.include_usage ? frame({ choices: [], usage }) : ''}data: [DONE]\n\n`;
  },
};

export const formats = { anthropic, openai };

/**
 * Each request takes the script's next step, which may be a function of the request:
 * `{text, thinking, calls: [[tool, args or raw JSON, id?]], stop: 'length' | 'refusal'}` is a reply. It lacks its end with
 * `cut` or `streamError`, and waits before its end for the promise `until`. `{status, message, headers}` is an error.
 */
export async function serveModel(name) {
  const format = formats[name];
  const cache = new Set();
  let lastId = 0;

  /** A prefix is only found where an earlier request marked it, and at most 20 blocks before a mark of this one. */
  function useCache({ parts, marks }) {
    const running = createHash('sha256');
    let tokens = 0;
    const prefixes = parts.map(part => ({ key: running.update(JSON.stringify(part)).copy().digest('hex'), tokens: (tokens += sizeOf(part)) }));
    const cached = prefixes.findLast(({ key }, at) => cache.has(key) && marks.some(mark => mark >= at && mark - at < 20))?.tokens ?? 0;
    marks.forEach(mark => cache.add(prefixes[mark].key));
    return { tokens, cached };
  }

  async function answer(request, response) {
    const fail = (status, type, message, headers) =>
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(format.error(type, message)));
    const raw = await readText(request);
    const arrived = performance.now();
    if (request.method !== 'POST' || request.url !== format.path) return fail(404, 'not_found_error', 'Not found');
    const key = format.key(request.headers);
    if (key !== KEY) return fail(401, 'authentication_error', `Incorrect API key provided: ${key}`);
    let seen, step;
    try {
      const body = JSON.parse(raw);
      demand(body.stream === true, 'this stand-in only streams');
      seen = { body, arrived, ...format.read(body, request.headers) };
      model.requests.push(Object.assign(seen, useCache(seen)));
      step = model.script.shift();
      demand(step, 'the script has run out');
      if (typeof step === 'function') step = await step(seen);
    } catch (error) {
      model.faults.push(error.message);
      return fail(400, 'invalid_request_error', error.message);
    }
    if (step.status) return fail(step.status, 'api_error', step.message ?? 'Try again later', step.headers);
    const calls = (step.calls ?? []).map(([name, args = {}, id = `call_${++lastId}`]) => ({ id, name, json: typeof args === 'string' ? args : JSON.stringify(args) }));
    const frames = [...format.frames({ ...step, calls }, seen)];
    const last = frames.pop();
    response.on('close', () => (seen.closed = true)).writeHead(200, { 'content-type': 'text/event-stream' });
    frames.forEach(frame => response.write(frame));
    await step.until;
    if (step.cut === 'reset') return response.write('\n', () => response.destroy());
    response.end(step.cut ? '' : last);
    seen.answered = performance.now();
  }

  const server = http.createServer((request, response) => answer(request, response).catch(() => response.destroy()));
  await new Promise(resolve => server.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  const model = { url, env: format.env(url), script: [], requests: [], faults: [], close: () => server.close().closeAllConnections() };
  return model;
}

/** The events of a chat, as `{event, data}`. */
export async function* eventsOf(response) {
  let buffer = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const frames = (buffer + chunk).split('\n\n');
    buffer = frames.pop();
    for (const frame of frames.filter(one => !one.startsWith(':'))) {
      yield { event: /^event: (.*)/m.exec(frame)[1], data: JSON.parse(/^data: ([^\n]*)/m.exec(frame)[1]) };
    }
  }
}
