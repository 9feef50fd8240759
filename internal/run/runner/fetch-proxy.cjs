// Paddock loads this into every Node process in a sandbox, to send fetch through the gateway.
// In the versions of Node that obey NODE_USE_ENV_PROXY, it only keeps them from warning of that.
'use strict';

const dispatcherKey = Symbol.for('undici.globalDispatcher.1');
const nativeFetch = globalThis.fetch;

// openSocket calls back with a connection to the host, tunnelled unless NO_PROXY names it.
function openSocket(host, port, callback) {
  const { HTTPS_PROXY: proxy, NO_PROXY: exempt = '' } = process.env;
  const names = exempt.split(',');
  if (!proxy || names.includes(host) || (names.includes('127.0.0.0/8') && /^127(\.\d+){3}$/.test(host))) {
    const socket = require('node:net').connect(port, host);
    socket.once('error', callback).once('connect', () => callback(null, socket.off('error', callback)));
    return;
  }
  const authority = host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
  require('node:http')
    .request(proxy, { method: 'CONNECT', path: authority, headers: { host: authority }, agent: false })
    .once('error', callback)
    .once('connect', (response, socket, body) => {
      if (response.statusCode === 200) return callback(null, socket);
      socket.destroy();
      callback(new Error(`the gateway answered ${response.statusCode} for ${authority}: ${body}`.trim()));
    })
    .end();
}

function connect({ hostname, port, protocol }, callback) {
  const host = hostname.replace(/^\[|\]$/g, '');
  const secure = protocol === 'https:';
  openSocket(host, Number(port) || (secure ? 443 : 80), (error, socket) => {
    if (error || !secure) return callback(error, socket);
    const servername = require('node:net').isIP(host) ? undefined : host;
    const tls = require('node:tls').connect({ socket, host, servername, ALPNProtocols: ['http/1.1'] });
    tls.once('error', callback).once('secureConnect', () => callback(null, tls.off('error', callback)));
  });
}

// install replaces the default dispatcher, but not a proxy or a mock that the program has chosen.
// Node does not export that dispatcher's class, and creates it only when its fetch is loaded.
function install() {
  new Headers();
  const Agent = globalThis[dispatcherKey]?.constructor;
  if (Agent?.name === 'Agent') globalThis[dispatcherKey] = new Agent({ connect });
}

if (nativeFetch && !process.allowedNodeEnvironmentFlags.has('--use-env-proxy')) {
  let installed = false;
  globalThis.fetch = function fetch(...args) {
    if (!installed) install();
    installed = true;
    return nativeFetch(...args);
  };
}

for (const print of process.listeners('warning')) {
  process.off('warning', print).on('warning', (warning) => warning?.code === 'UNDICI-EHPA' || print(warning));
}
