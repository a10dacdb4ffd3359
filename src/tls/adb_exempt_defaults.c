/*
 * The hosts that are not decrypted unless the user asks for it: where the
 * traffic is too sensitive, or where clients accept no authority but their
 * own. The list is model-written, and makes no claim to be complete.
 */

#include "tls/adb_exempt.h"


/* Each host is followed by a space. */
static const char adb_default_hosts[] =
    /* Payments */
    "paypal.com venmo.com cash.app wise.com revolut.com stripe.com adyen.com "
    "klarna.com alipay.com tenpay.com unionpay.com 95516.com paytm.com "
    "phonepe.com mercadopago.com pay.google.com payments.google.com "
    "wallet.google.com americanexpress.com discover.com "

    /* Banks and brokers: top-level domains for banks only, then by region */
    "bank bank.in "

    /* The Americas */
    "chase.com bankofamerica.com wellsfargo.com citi.com citibank.com "
    "capitalone.com usbank.com pnc.com truist.com ally.com usaa.com "
    "navyfederal.org schwab.com fidelity.com vanguard.com robinhood.com "
    "interactivebrokers.com coinbase.com td.com rbc.com royalbank.com bmo.com "
    "cibc.com scotiabank.com desjardins.com itau.com.br bradesco.com.br "
    "bb.com.br caixa.gov.br nubank.com.br bbva.mx banorte.com "

    /* Europe */
    "hsbc.com hsbc.co.uk barclays.co.uk lloydsbank.co.uk lloydsbank.com "
    "natwest.com nationwide.co.uk santander.co.uk monzo.com starlingbank.com "
    "n26.com deutsche-bank.de commerzbank.de sparkasse.de dkb.de ing.de "
    "ing.nl rabobank.nl abnamro.nl mabanque.bnpparibas credit-agricole.fr "
    "societegenerale.fr labanquepostale.fr bancosantander.es bbva.es "
    "caixabank.es intesasanpaolo.com unicredit.it ubs.com postfinance.ch "
    "nordea.com swedbank.se danskebank.dk dnb.no bankid.com "

    /* Asia and Oceania */
    "icbc.com.cn ccb.com abchina.com boc.cn bankcomm.com cmbchina.com "
    "psbc.com hsbc.com.hk mufg.jp smbc.co.jp mizuhobank.co.jp kbstar.com "
    "shinhan.com dbs.com.sg ocbc.com uob.com.sg onlinesbi.sbi hdfcbank.com "
    "icicibank.com commbank.com.au westpac.com.au anz.com nab.com.au "

    /* Updates and device services: Apple */
    "apple.com icloud.com icloud.com.cn icloud-content.com apple-cloudkit.com "
    "mzstatic.com cdn-apple.com "

    /* Microsoft */
    "windowsupdate.com update.microsoft.com mp.microsoft.com "
    "sls.microsoft.com wns.windows.com wdcp.microsoft.com "
    "smartscreen.microsoft.com login.live.com login.microsoftonline.com "
    "xboxlive.com "

    /* Android and ChromeOS */
    "android.clients.google.com android.googleapis.com play.googleapis.com "
    "play-fe.googleapis.com update.googleapis.com mtalk.google.com "
    "dl.google.com gvt1.com ospserver.net samsungapps.com "

    /* Linux, firmware and Firefox */
    "debian.org archive.ubuntu.com "
    "security.ubuntu.com esm.ubuntu.com api.snapcraft.io snapcraftcontent.com "
    "dl.flathub.org mirrors.fedoraproject.org cdn.redhat.com "
    "subscription.rhsm.redhat.com download.opensuse.org fwupd.org "
    "aus5.mozilla.org addons.mozilla.org services.mozilla.com "
    "accounts.firefox.com "

    /* Password managers */
    "1password.com 1password.eu bitwarden.com bitwarden.eu lastpass.com "
    "dashlane.com duosecurity.com "

    /* Apps that pin their keys */
    "signal.org whispersystems.org whatsapp.com whatsapp.net telegram.org "
    "threema.ch weixin.qq.com proton.me dropbox.com dropboxapi.com zoom.us "
    "webex.com wbx2.com tailscale.com steamserver.net playstation.net "
    "nintendo.net ";


adb_status_t
adb_exempt_add_defaults(adb_exempt_t *set, adb_error_t *err)
{
    adb_str_t rest = adb_cstr(adb_default_hosts);

    while (rest.len) {
        if (adb_exempt_add(set, adb_str_cut(&rest, ' '), err) != ADB_OK) {
            return ADB_ERROR;
        }
    }

    return ADB_OK;
}
