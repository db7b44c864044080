// The loop against a real model server, which proves the protocol and not that the model is any good: `make test-llama`.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { test } from 'node:test';
import { Chat } from '../chat-support.mjs';
import { eventually, freePort, Home, siteFor } from '../support.mjs';

test('a model under llama.cpp calls a tool, and is given its result', async context => {
  const port = await freePort();
  const flags = ['--model', process.env.LLAMA_MODEL, '--port', port, '--threads', '1', '--parallel', '1', '--ctx-size', '8192'];
  const llama = spawn(process.env.LLAMA_SERVER, [...flags, '--jinja', '--chat-template-file', `${import.meta.dirname}/template.jinja`], { stdio: 'ignore' });
  context.after(() => llama.kill());
  await eventually(async () => assert.ok((await fetch(`http://127.0.0.1:${port}/health`)).ok), 120_000);

  const home = Home.for(context, {
    OPENAI_BASE_URL: `http://127.0.0.1:${port}/v1`,
    ONEBROWSER_MODEL: 'SmolLM2-135M-Instruct',
    ONEBROWSER_MODEL_OPTIONS: JSON.stringify({ tool_choice: 'required', temperature: 0, max_tokens: 100 }),
    ONEBROWSER_MODEL_STEPS: '2',
  });
  await home.serve(['--port', '0']);
  const site = await siteFor(context, '<h1>Hello</h1><script>report("opened")</script>');
  const turn = await new Chat(home, undefined, await home.session()).say(`Open ${site.url}`);
  turn.events.filter(({ event }) => event !== 'message').forEach(event => context.diagnostic(JSON.stringify(event)));

  assert.equal(turn.all('action_complete')[0].type, 'navigate');
  await site.reported('opened');
  // It took the second request, with the call's result in it, and knew that request's start.
  const [first, second] = turn.all('usage');
  assert.ok(second.inputTokens > first.inputTokens + first.outputTokens && second.cachedTokens > 0);
});
